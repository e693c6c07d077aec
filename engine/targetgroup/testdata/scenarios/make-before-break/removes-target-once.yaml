apiVersion: towtank/v1
kind: Scenario
name: make before break removes a target at once whose pod ends during the wait
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - apply: {kind: App, name: green, labels: {app: green}, healthy: false}
  - apply: ../../manifests/pods-green.yaml
  - settle
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - wait: 1m
  - scale: {name: web, replicas: 1}
  - expect: {kind: Target, labels: {app: web}, where: {state: draining}, count: 2, within: 2s}
  - expect: {kind: Target, labels: {app: web}, where: {state: healthy}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break removes a target at once whose pod ends while registrations fail
steps:
  - apply: [{kind: TargetGroup, name: web}, ../../manifests/service.yaml, ../../manifests/pods.yaml]
  - settle
  - apply: ../../manifests/binding.yaml
  - apply: ../../manifests/pods-green.yaml
  - settle
  - fault: {call: "elbv2:RegisterTargets", effect: error, code: AccessDenied}
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - wait: 5m
  - scale: {name: web, replicas: 1}
  - expect: {kind: Target, labels: {app: web}, where: {state: draining}, count: 2, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break removes a target at once whose containers turn unready during the wait
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - apply: {kind: App, name: green, labels: {app: green}, healthy: false}
  - apply: ../../manifests/pods-green.yaml
  - settle
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - wait: 1m
  - apply: {kind: App, name: web, labels: {app: web}, ready: false}
  - expect: {kind: Target, labels: {app: web}, where: {state: draining}, count: 3, within: 10s}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break removes a target at once or within 2 s, whose node is tainted while another is healthy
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
  - expect: {kind: Target, where: {state: draining}, count: 1, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break removes a target at once whose node is tainted, with a timeout of 0
settings: {replacement-timeout: 0s}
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
  - expect: {kind: Target, where: {state: draining}, count: 1, within: 500ms}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break removes a target at once with a timeout of 0, as upstream does, and is blamed for the outage
settings: {replacement-timeout: 0s}
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, registrationDelay: 1m}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - apply: ../../manifests/pods-green.yaml
  - wait: 1m
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - expect: {kind: Target, labels: {app: web}, where: {state: draining}, count: 3, within: 1s}
  - settle
  - expect: {kind: Outage, where: {cause: noTarget, blame: controller}, count: 1}
