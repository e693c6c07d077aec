apiVersion: towtank/v1
kind: Scenario
name: "T14-T16: readiness gates carry the cloud's reasons, and can close again"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - expect:
      kind: Pod
      where:
        status:
          conditions:
            - type: target-health.elbv2.k8s.aws/web
              status: "False"
              reason: Elb.RegistrationInProgress
              message: Target registration is in progress
      count: 3
      within: 10s
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: target-health.elbv2.k8s.aws/web, status: "True", reason: null, message: null}]}}
      count: 3
      within: 45s
  - apply: {kind: App, name: all, healthy: false}
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: target-health.elbv2.k8s.aws/web, status: "False", reason: Target.FailedHealthChecks}]}}
      count: 3
      within: 6m
  - expect: {kind: Target, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "T14-T16: readiness gates are not written for pods that lack them, which need no polls"
settings: {enable-pod-readiness-gate-inject: false}
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - mark
  - apply: ../../manifests/pods.yaml
  - settle
  - expect: {kind: Call, where: {operation: PatchPodStatus}, count: 0}
  - expect: {kind: Call, where: {operation: DescribeTargetHealth}, count: {max: 3}}
---
apiVersion: towtank/v1
kind: Scenario
name: "T14-T16: readiness gates are written once for each verdict"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - expect: {kind: Call, where: {operation: PatchPodStatus}, count: {min: 6, max: 9}}
---
apiVersion: towtank/v1
kind: Scenario
name: "T14-T16: readiness gates do not report a short wait for the first check"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, healthCheck: {firstCheck: 12s}}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - expect: {kind: Call, where: {operation: PatchPodStatus}, count: 6}
---
apiVersion: towtank/v1
kind: Scenario
name: "T14-T16: readiness gates report a long wait for the first check"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, healthCheck: {firstCheck: 25s}}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - expect: {kind: Target, where: {reason: Elb.InitialHealthChecking}, count: 3, within: 30s}
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: target-health.elbv2.k8s.aws/web, status: "False", reason: Elb.InitialHealthChecking}]}}
      count: 3
      within: 19s
---
apiVersion: towtank/v1
kind: Scenario
name: "T14-T16: readiness gates keep their transition time while only the reason moves"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, registrationDelay: 1m, healthCheck: {interval: 5m}}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a, labels: {app: web}}
      spec: {containers: [{name: c, image: c, ports: [{name: app, containerPort: 80}]}]}
  - apply: {kind: App, name: all, healthy: false}
  - wait: 7m
  - expect:
      kind: Pod
      where:
        status:
          conditions:
            - type: target-health.elbv2.k8s.aws/web
              reason: Target.FailedHealthChecks
              lastTransitionTime: {max: "2030-01-01T00:00:03Z"}
---
apiVersion: towtank/v1
kind: Scenario
name: "T14-T16: readiness gates ignore a pod that is gone"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - fault: {call: "kube:PatchPodStatus", effect: delay, by: 1m, times: 1}
  - apply: ../../manifests/pods.yaml
  - wait: 15s
  - delete: {kind: Pod}
  - settle
  - expect: {kind: Call, where: {operation: PatchPodStatus, result: NotFound}}
  - expect: {kind: Event, where: {reason: FailedReconcile}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T14-T16: readiness gates open at once after a restart, on the evidence in the pod"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - wait: 11s
  - controller: stop
  - wait: 20s
  - expect: {kind: Target, where: {state: healthy}, count: 3, within: 1m}
  - controller: start
  - expect: {kind: Pod, where: {status: {conditions: [{type: Ready, status: "True"}]}}, count: 3, within: 1s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T14-T16: readiness gates are polled slowly while no balancer uses the group"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: none}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: target-health.elbv2.k8s.aws/web, status: "False", reason: Target.NotInUse}]}}
      count: 3
  - wait: 150s
  - expect: {kind: Call, where: {api: elbv2}, count: {min: 9, max: 11}}
  - patch: {kind: TargetGroup, with: {balancer: alb}}
  - expect: {kind: Pod, where: {status: {conditions: [{type: Ready, status: "True"}]}}, count: 3, within: 45s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T14-T16: readiness gates stay closed when checks are off"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, healthCheck: {enabled: false}}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - expect:
      kind: Pod
      where:
        status: {conditions: [{type: target-health.elbv2.k8s.aws/web, status: "False", reason: Target.HealthCheckDisabled}]}
      count: 3
