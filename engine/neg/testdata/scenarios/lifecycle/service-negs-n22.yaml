apiVersion: towtank/v1
kind: Scenario
name: "N22: a Service's NEGs are made anew when deleted outside"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - delete: {kind: NEG}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 3, within: 150s}
