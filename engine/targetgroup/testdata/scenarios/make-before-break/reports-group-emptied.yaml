apiVersion: towtank/v1
kind: Scenario
name: make before break reports a group that is emptied by a selector that matches nothing, which it follows within seconds
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - expect: {kind: Target, labels: {app: web}, where: {state: draining}, count: 3, within: 11s}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: NoTargets}]}}
      within: 5s
  - expect: {kind: Event, where: {reason: SuccessfullyReconciled}, count: 0}
  - apply: ../../manifests/pods-green.yaml
  - settle
  - expect: {kind: TargetGroupBinding, where: {status: {conditions: [{type: Ready, status: "True"}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break reports a group that is emptied even if the process dies straight after the deregistration
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "elbv2:DeregisterTargets", effect: crashAfter, times: 1}
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - settle
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: NoTargets}]}}
      within: 5s
---
apiVersion: towtank/v1
kind: Scenario
name: make before break reports a group that is emptied because its Service has gone, even if the group has too
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - delete: {kind: TargetGroup}
  - delete: {kind: Service}
  - expect: {kind: TargetGroupBinding, where: {status: {conditions: [{type: HealthyTargets, reason: NoTargets}]}}, within: 10s}
  - apply: {kind: TargetGroup, name: web}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break reports a group that is emptied but not one that has never had a target
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - expect: {kind: TargetGroupBinding, where: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - expect: {kind: Event, where: {type: Warning}, count: 0}
