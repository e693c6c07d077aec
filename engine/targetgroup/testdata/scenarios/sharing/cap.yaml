apiVersion: towtank/v1
kind: Scenario
name: "T22: the cap counts draining targets, and is reported"
settings: {max-targets-per-target-group: 3}
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - delete: {kind: Pod, where: {spec: {nodeName: default-1}}}
  - wait: 10s
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: TargetsRefused}]}}
      within: 5s
  - expect: {kind: Target, count: 3, for: 45s}
  - wait: 25s
  - expect: {kind: Target, where: {state: draining}, count: 0}
  - expect: {kind: Target, count: 3}
  - expect: {kind: TargetGroupBinding, name: web, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}
---
apiVersion: towtank/v1
kind: Scenario
name: "T22: the cap holds for two bindings that fill one group at once"
settings: {max-targets-per-target-group: 4}
steps:
  - apply: [{kind: TargetGroup, name: web}, ../../manifests/service.yaml]
  - apply: ../../manifests/binding-multi-cluster.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: admin}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: web, multiClusterTargetGroup: true}
  - patch: {kind: TargetGroupBinding, name: admin, with: {spec: {serviceRef: {port: admin}}}}
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - expect: {kind: Target, count: 4}
---
apiVersion: towtank/v1
kind: Scenario
name: "T22: the cap removes nothing from a group that is above it"
settings: {max-targets-per-target-group: 1}
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: Target, group: web, id: 10.0.9.1, port: 8080}
      - {kind: Target, group: web, id: 10.0.9.2}
      - ../../manifests/service.yaml
  - apply: ../../manifests/binding-multi-cluster.yaml
  - apply: ../../manifests/pods.yaml
  - settle
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: TargetsRefused}]}}
      within: 5s
  - expect: {kind: Call, where: {api: elbv2, write: true}, count: 0}
  - expect: {kind: Pod, where: {status: {conditions: [{type: target-health.elbv2.k8s.aws/web, status: Unknown}]}}, count: 3}
