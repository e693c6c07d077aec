apiVersion: towtank/v1
kind: Scenario
name: make before break judges a change of all nodes as a whole when they are tainted one after another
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
  - wait: 700ms
  - patch: {kind: Node, name: default-2, with: {spec: {taints: [{key: karpenter.sh/disrupted, effect: NoSchedule}]}}}
  - wait: 700ms
  - patch: {kind: Node, name: default-3, with: {spec: {taints: [{key: karpenter.sh/disrupted, effect: NoSchedule}]}}}
  - wait: 1m
  - expect: {kind: Call, where: {operation: DeregisterTargets}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break judges a change of all nodes as a whole when their taints are taken off
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Node, with: {spec: {taints: [{key: karpenter.sh/disrupted, effect: NoSchedule}]}}}
  - wait: 1m
  - patch: {kind: Node, name: default-1, with: {spec: {taints: null}}}
  - wait: 700ms
  - patch: {kind: Node, with: {spec: {taints: null}}}
  - settle
  - expect: {kind: Call, where: {operation: DeregisterTargets}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break judges a change of all nodes as a whole when Kubernetes finds them silent in rounds, 5 s apart
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Instance, name: default-1, with: {cutOff: true}}
  - patch: {kind: Instance, name: default-2, with: {cutOff: true}}
  - wait: 5s
  - patch: {kind: Instance, name: default-3, with: {cutOff: true}}
  - wait: 3m
  - expect: {kind: Call, where: {operation: DeregisterTargets}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break judges a change of all nodes as a whole and likewise for instance targets that are found so
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Instance, name: default-1, with: {cutOff: true}}
  - patch: {kind: Instance, name: default-2, with: {cutOff: true}}
  - wait: 5s
  - patch: {kind: Instance, name: default-3, with: {cutOff: true}}
  - wait: 3m
  - expect: {kind: Call, where: {operation: DeregisterTargets}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break judges a change of all nodes as a whole but waits only 6 s for the next round
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Instance, name: default-1, with: {cutOff: true}}
  - patch: {kind: Instance, name: default-2, with: {cutOff: true}}
  - wait: 50s
  - expect: {kind: Target, where: {state: draining}, count: 2, within: 7s}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break judges a change of all nodes as a whole when they fall silent, and come back one first
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Instance, with: {cutOff: true}}
  - wait: 3m
  - patch: {kind: Instance, name: default-1, with: {cutOff: false}}
  - wait: 20s
  - patch: {kind: Instance, with: {cutOff: false}}
  - settle
  - expect: {kind: Call, where: {operation: DeregisterTargets}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break judges a change of all nodes as a whole and likewise for instance targets
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Instance, with: {cutOff: true}}
  - wait: 3m
  - patch: {kind: Instance, name: default-1, with: {cutOff: false}}
  - wait: 20s
  - patch: {kind: Instance, with: {cutOff: false}}
  - settle
  - expect: {kind: Call, where: {operation: DeregisterTargets}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break judges a change of all nodes as a whole when the controller comes back with the first of them
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - controller: stop
  - patch: {kind: Instance, with: {cutOff: true}}
  - wait: 3m
  - patch: {kind: Instance, name: default-1, with: {cutOff: false}}
  - wait: 2s
  - controller: start
  - wait: 20s
  - patch: {kind: Instance, with: {cutOff: false}}
  - settle
  - expect: {kind: Call, where: {operation: DeregisterTargets}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break judges a change of all nodes as a whole but waits no more than 30 s for those that stay away
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Instance, with: {cutOff: true}}
  - wait: 3m
  - patch: {kind: Instance, name: default-1, with: {cutOff: false}}
  - expect: {kind: Target, where: {state: draining}, count: 2, within: 33s}
