apiVersion: towtank/v1
kind: Scenario
name: a lasting problem emits one Warning, and another when it comes back
steps:
  - apply: [{kind: TargetGroup, name: web}, ../../manifests/binding.yaml]
  - wait: 30m
  - expect: {kind: Event, where: {type: Warning, reason: BackendNotFound}, count: 1}
  - apply: ../../manifests/service.yaml
  - settle
  - mark
  - delete: {kind: Service, name: web}
  - wait: 30m
  - expect: {kind: Event, where: {type: Warning, reason: BackendNotFound}, count: 1}
