apiVersion: towtank/v1
kind: Scenario
name: "T1: a binding's life cycle the finalizer comes before any target"
steps:
  - apply: [{kind: TargetGroup, name: web}, ../../manifests/service.yaml, ../../manifests/pods.yaml]
  - settle
  - fault: {call: "kube:PatchTargetGroupBinding", effect: error, for: 1m}
  - apply: ../../manifests/binding.yaml
  - expect: {kind: Target, count: 0, for: 55s}
  - expect: {kind: Event, where: {type: Warning, reason: FailedAddFinalizer}}
  - settle
  - expect: {kind: TargetGroupBinding, where: {metadata: {finalizers: [elbv2.k8s.aws/resources]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "T1: a binding's life cycle success is reported for each generation"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: TargetGroupBinding, with: {spec: {serviceRef: {port: admin}}}}
  - settle
  - expect:
      kind: TargetGroupBinding
      where: {status: {observedGeneration: 2, conditions: [{type: Ready, status: "True", observedGeneration: 2}]}}
  - expect: {kind: Event, where: {type: Normal, reason: SuccessfullyReconciled, object: TargetGroupBinding/web}}
  - expect: {kind: Target, where: {port: 9090}, count: 3}
  - expect: {kind: Target, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "T1: a binding's life cycle announces new targets once their gates have opened"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - scale: {name: web, replicas: 6}
  - expect: {kind: Event, where: {reason: SuccessfullyReconciled}, count: 0, for: 10s}
  - settle
  - expect: {kind: Event, where: {reason: SuccessfullyReconciled}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "T1: a binding's life cycle a status that cannot be written is reported and retried"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "kube:PatchTargetGroupBindingStatus", effect: error, times: 3}
  - patch: {kind: TargetGroupBinding, with: {spec: {serviceRef: {port: http}}}}
  - settle
  - expect: {kind: Event, where: {reason: FailedUpdateStatus}, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "T1: a binding's life cycle a vanished binding is ignored"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {watch: TargetGroupBinding, effect: drop, for: 5s}
  - delete: {kind: TargetGroupBinding}
  - patch: {kind: TargetGroupBinding, with: {metadata: {finalizers: null}}}
  - wait: 1h
  - expect: {kind: Call, where: {api: elbv2, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T1: a binding's life cycle a user who tears the finalizer off gets the targets of a pass under way, too"
steps:
  - apply: [{kind: TargetGroup, name: web}, ../../manifests/service.yaml, ../../manifests/pods.yaml]
  - settle
  - fault: {call: "elbv2:RegisterTargets", effect: delay, by: 5s}
  - apply: ../../manifests/binding.yaml
  - wait: 2s
  - patch: {kind: TargetGroupBinding, with: {metadata: {finalizers: null}}}
  - delete: {kind: TargetGroupBinding}
  - settle
  - expect: {kind: TargetGroupBinding, count: 0}
  - expect: {kind: Target, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "T1: a binding's life cycle others' finalizers and conditions survive"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch:
      kind: TargetGroupBinding
      with:
        metadata: {finalizers: [example.com/mine, elbv2.k8s.aws/resources]}
        status:
          conditions: [{type: Audited, status: "True", reason: Done, message: "", lastTransitionTime: "2030-01-01T00:00:00Z"}]
  - wait: 1s
  - delete: {kind: TargetGroupBinding}
  - settle
  - expect: {kind: Target, count: 0}
  - expect:
      kind: TargetGroupBinding
      where: {metadata: {finalizers: [example.com/mine]}, status: {conditions: [{type: Audited}, {type: Ready}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "T1: a binding's life cycle a restart adopts what is there, and writes nothing"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - controller: crash
  - wait: 1h
  - expect: {kind: Call, where: {write: true}, count: 0}
