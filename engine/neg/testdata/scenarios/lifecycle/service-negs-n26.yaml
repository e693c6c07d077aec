apiVersion: towtank/v1
kind: Scenario
name: "N26: a Service's NEGs tell of each change"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - delete: {kind: Service, name: web}
  - settle
  - expect: {kind: Event, where: {type: Warning}, count: 0}
  - expect: {kind: Event, where: {reason: Create}, count: 3}
  - expect: {kind: Event, where: {reason: Attach}, count: 3}
  - expect: {kind: Event, where: {reason: Detach}, count: 3}
  - expect: {kind: Event, where: {reason: Delete}, count: 3}
