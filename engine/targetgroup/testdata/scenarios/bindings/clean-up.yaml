apiVersion: towtank/v1
kind: Scenario
name: "T17-T19: clean-up deregisters and releases, and does not wait for draining"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: none}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: TargetGroupBinding, count: 0, within: 2s}
  - expect: {kind: Target, where: {state: draining}, count: 3}
  - expect:
      kind: Pod
      where:
        status:
          conditions:
            - {type: target-health.elbv2.k8s.aws/web, status: "True", reason: null, message: Target Group Binding is deleted}
      count: 3
      within: 2s
---
apiVersion: towtank/v1
kind: Scenario
name: "T17-T19: clean-up keeps the finalizer while it fails"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "elbv2:DeregisterTargets", effect: error, code: AccessDenied, for: 10m}
  - delete: {kind: TargetGroupBinding}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: FailedCleanup}]}}
      within: 5s
  - expect: {kind: TargetGroupBinding, count: 1, for: 9m}
  - expect: {kind: Event, where: {reason: FailedCleanup}}
  - expect: {kind: TargetGroupBinding, count: 0, within: 4m}
---
apiVersion: towtank/v1
kind: Scenario
name: "T17-T19: clean-up reports a finalizer that it cannot remove"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "kube:PatchTargetGroupBinding", effect: error, times: 1}
  - delete: {kind: TargetGroupBinding}
  - settle
  - expect: {kind: Event, where: {reason: FailedRemoveFinalizer}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "T17-T19: clean-up is done if the group is gone"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - delete: {kind: TargetGroup}
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: TargetGroupBinding, count: 0, within: 2s}
  - expect:
      kind: Pod
      where:
        status:
          conditions:
            - {type: target-health.elbv2.k8s.aws/web, status: "True", reason: null, message: Target Group Binding is deleted}
      count: 3
      within: 2s
---
apiVersion: towtank/v1
kind: Scenario
name: "T17-T19: clean-up is done if the cloud calls the ARN invalid"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - fault: {call: "elbv2:*", effect: error, code: ValidationError}
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: TargetGroupBinding, count: 0, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T17-T19: clean-up goes on past a target that the cloud calls invalid"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "elbv2:DeregisterTargets", effect: error, code: InvalidTarget, times: 1}
  - delete: {kind: TargetGroupBinding}
  - settle
  - expect: {kind: Target, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T17-T19: clean-up is not done while a read lists a target that the cloud calls invalid"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "elbv2:DeregisterTargets", effect: error, code: InvalidTarget, for: 10m}
  - delete: {kind: TargetGroupBinding}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: FailedCleanup}]}}
      within: 5s
  - expect: {kind: TargetGroupBinding, count: 1, for: 9m}
  - settle
  - expect: {kind: TargetGroupBinding, count: 0}
  - expect: {kind: Target, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T17-T19: clean-up is done once no read lists such a target"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "elbv2:DeregisterTargets", effect: error, code: InvalidTarget}
  - delete: {kind: TargetGroupBinding}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: FailedCleanup}]}}
      within: 5s
  - delete: {kind: Target}
  - expect: {kind: TargetGroupBinding, count: 0, within: 1m}
---
apiVersion: towtank/v1
kind: Scenario
name: "T17-T19: clean-up is not done if the cloud calls the ARN invalid after a read has listed targets"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "elbv2:*", effect: error, code: ValidationError, for: 10m}
  - delete: {kind: TargetGroupBinding}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: FailedCleanup}]}}
      within: 5s
  - expect: {kind: TargetGroupBinding, count: 1, for: 9m}
  - settle
  - expect: {kind: TargetGroupBinding, count: 0}
  - expect: {kind: Target, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T17-T19: clean-up follows a missing Service, and is undone when it returns"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - delete: {kind: Service}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: BackendNotFound}]}}
      within: 5s
  - expect:
      kind: Pod
      where:
        status:
          conditions:
            - {type: target-health.elbv2.k8s.aws/web, status: "True", reason: null, message: Target Group Binding is deleted}
      count: 3
      within: 2s
  - expect: {kind: Target, where: {state: draining}, count: 3}
  - expect: {kind: Event, where: {type: Warning, reason: BackendNotFound}, count: 1, within: 1s}
  - rollout: {name: web}
  - settle
  - apply: ../../manifests/service.yaml
  - settle
  - expect: {kind: Target, where: {state: healthy}, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "T17-T19: clean-up follows a missing port"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: TargetGroupBinding, with: {spec: {serviceRef: {port: 443}}}}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: BackendNotFound}]}}
      within: 5s
  - expect: {kind: TargetGroupBinding, where: {status: {observedGeneration: 2}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "T17-T19: clean-up follows a missing Endpoints object"
settings: {enable-endpoint-slices: false}
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
      - {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
      - {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: mine, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{port: 8080}]
      endpoints: []
  - apply: ../../manifests/binding.yaml
  - settle
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: BackendNotFound}]}}
      within: 5s
---
apiVersion: towtank/v1
kind: Scenario
name: "T17-T19: clean-up does not follow a mere lack of endpoints"
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
      - {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
      - {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: mine, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{port: 8080}]
      endpoints: []
  - apply: ../../manifests/binding.yaml
  - settle
  - delete: {kind: EndpointSlice}
  - settle
  - expect: {kind: TargetGroupBinding, where: {status: {conditions: [{type: Ready, status: "True"}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "T17-T19: clean-up goes with the namespace"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - delete: {kind: Namespace, name: default}
  - settle
  - expect: {kind: Target, count: 0}
  - expect: {kind: Namespace, count: 0}
