apiVersion: towtank/v1
kind: Scenario
name: under faults renaming a Service's port moves no target, whichever cache is ahead
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {watch: EndpointSlice, effect: stale, for: 30s}
  - patch: {kind: Service, with: {spec: {ports: [{name: renamed, port: 80, targetPort: app}]}}}
  - settle
  - fault: {watch: Service, effect: stale, for: 30s}
  - patch: {kind: Service, with: {spec: {ports: [{name: again, port: 80, targetPort: app}]}}}
  - settle
  - expect: {kind: Call, where: {api: elbv2, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: under faults a pod is deregistered while reads fail
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "elbv2:DescribeTargetHealth", effect: error, code: HealthUnavailable}
  - wait: 6m
  - scale: {name: web, replicas: 2}
  - expect: {kind: Target, where: {state: draining}, within: 9s}
---
apiVersion: towtank/v1
kind: Scenario
name: under faults a pod is deregistered while scores of others are being refused
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "elbv2:RegisterTargets", effect: error, code: InvalidTarget}
  - scale: {name: web, replicas: 100}
  - wait: 20s
  - delete: {kind: Pod, where: {status: {podIP: 10.0.0.5}}}
  - expect: {kind: Target, where: {state: draining}, within: 3s}
---
apiVersion: towtank/v1
kind: Scenario
name: under faults clean-up tries a target whose deregistration was refused before
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "elbv2:DeregisterTargets", effect: error, code: InvalidTarget}
  - scale: {name: web, replicas: 2}
  - wait: 3m
  - heal
  - delete: {kind: TargetGroupBinding}
  - settle
  - expect: {kind: Target, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: under faults clean-up after a restart does not trust a lagging read
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - wait: 1m
  - fault: {reads: elbv2, effect: stale, lag: 30s}
  - apply: ../../manifests/pods.yaml
  - expect: {kind: Target, count: 3, within: 10s}
  - controller: stop
  - delete: {kind: TargetGroupBinding}
  - controller: start
  - expect: {kind: Target, where: {state: draining}, count: 3, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: under faults a binding with no backend keeps its timer through a ValidationError
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "elbv2:*", effect: error, code: ValidationError, for: 20s}
  - controller: crash
  - delete: {kind: Service}
  - settle: 5m
---
apiVersion: towtank/v1
kind: Scenario
name: under faults gates open on time while the binding's status cannot be written
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, registrationDelay: 3m}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - fault: {call: "kube:PatchTargetGroupBindingStatus", effect: error}
  - patch: {kind: TargetGroupBinding, with: {spec: {serviceRef: {port: http}}}}
  - apply: ../../manifests/pods.yaml
  - expect: {kind: Target, where: {state: healthy}, count: 3, within: 5m}
  - expect: {kind: Pod, where: {status: {conditions: [{type: Ready, status: "True"}]}}, count: 3, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: under faults a gap is reported though the deregistration came late
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "elbv2:DeregisterTargets", effect: error, for: 40s}
  - scale: {name: web, replicas: 2}
  - settle
  - expect: {kind: Event, where: {reason: PreStopGap}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: under faults no gate opens on what a lagging read shows of an address's earlier life
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {reads: elbv2, effect: stale, lag: 90s}
  - delete: {kind: Pod}
  - wait: 40s
  - delete: {kind: Pod}
  - wait: 40s
  - rollout: {name: web}
  - wait: 10m
---
apiVersion: towtank/v1
kind: Scenario
name: under faults nor when the address is the node's, and comes back at once
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, healthCheck: {interval: 5s}}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch:
      kind: Deployment
      with:
        spec:
          strategy: {type: Recreate, rollingUpdate: null}
          template: {spec: {hostNetwork: true, containers: [{name: c, image: c, ports: [{name: app, containerPort: 8080}]}]}}
  - settle
  - wait: 1m
  - fault: {reads: elbv2, effect: stale, lag: 30s}
  - apply: {kind: App, name: slow, startup: 1m}
  - rollout: {name: web}
  - wait: 5m
