apiVersion: towtank/v1
kind: Scenario
name: absence from a cache is no evidence for a Service
steps:
  - apply: [{kind: TargetGroup, name: web}, {kind: Target, group: web, id: 10.0.0.5, port: 8080}]
  - fault: {watch: Service, effect: stale, for: 1m}
  - apply: [../../manifests/service.yaml, ../../manifests/pods.yaml]
  - wait: 10s
  - apply: ../../manifests/binding.yaml
  - settle
  - expect: {kind: Call, where: {operation: DeregisterTargets}, count: 0}
  - expect: {kind: Event, where: {type: Warning}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: absence from a cache is no evidence for a pod
steps:
  - apply: [{kind: TargetGroup, name: web}, {kind: Target, group: web, id: 10.0.0.5, port: 8080}]
  - fault: {watch: Pod, effect: stale, for: 1m}
  - apply: [../../manifests/service.yaml, ../../manifests/pods.yaml]
  - wait: 10s
  - apply: ../../manifests/binding.yaml
  - settle
  - expect: {kind: Call, where: {operation: DeregisterTargets}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: absence from a cache is no evidence for a node
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {watch: Node, effect: stale, for: 10m}
  - patch: {kind: NodeGroup, with: {count: 4}}
  - apply: {kind: Target, group: web, id: default-4, port: 30080}
  - settle
  - expect: {kind: Call, where: {api: elbv2, write: true}, count: 0}
