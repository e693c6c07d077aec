apiVersion: towtank/v1
kind: Scenario
name: "T8: a node is excluded by {metadata: {labels: {node-role.kubernetes.io/master: \"\"}}}"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Node, name: default-1, with: {metadata: {labels: {node-role.kubernetes.io/master: ""}}}}
  - expect: {kind: Target, where: {id: default-1, state: draining}, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T8: a node is excluded by {metadata: {labels: {node.kubernetes.io/exclude-from-external-load-balancers: \"false\"}}}"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch:
      kind: Node
      name: default-1
      with: {metadata: {labels: {node.kubernetes.io/exclude-from-external-load-balancers: "false"}}}
  - expect: {kind: Target, where: {id: default-1, state: draining}, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T8: a node is excluded by {metadata: {labels: {alpha.service-controller.kubernetes.io/exclude-balancer: \"true\"}}}"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch:
      kind: Node
      name: default-1
      with: {metadata: {labels: {alpha.service-controller.kubernetes.io/exclude-balancer: "true"}}}
  - expect: {kind: Target, where: {id: default-1, state: draining}, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T8: a node is excluded by {metadata: {labels: {eks.amazonaws.com/compute-type: fargate}}}"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Node, name: default-1, with: {metadata: {labels: {eks.amazonaws.com/compute-type: fargate}}}}
  - expect: {kind: Target, where: {id: default-1, state: draining}, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T8: a node is excluded by {spec: {taints: [{key: ToBeDeletedByClusterAutoscaler, effect: NoSchedule}]}}"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Node, name: default-1, with: {spec: {taints: [{key: ToBeDeletedByClusterAutoscaler, effect: NoSchedule}]}}}
  - expect: {kind: Target, where: {id: default-1, state: draining}, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T8: a node is excluded by {spec: {taints: [{key: karpenter.sh/disrupted, effect: NoSchedule}]}}"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Node, name: default-1, with: {spec: {taints: [{key: karpenter.sh/disrupted, effect: NoSchedule}]}}}
  - expect: {kind: Target, where: {id: default-1, state: draining}, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T8: a node is excluded by {status: {conditions: [{type: Ready, status: \"False\"}]}}"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Node, name: default-1, with: {status: {conditions: [{type: Ready, status: "False"}]}}}
  - expect: {kind: Target, where: {id: default-1, state: draining}, within: 2s}
