apiVersion: towtank/v1
kind: Scenario
name: upstream's checkpoint goes before any target changes
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "kube:PatchTargetGroupBinding", effect: error, for: 1m}
  - patch:
      kind: TargetGroupBinding
      with: {metadata: {annotations: {elbv2.k8s.aws/checkpoint: a/b, elbv2.k8s.aws/checkpoint-timestamp: "1", mine: kept}}}
  - wait: 1s
  - scale: {name: web, replicas: 4}
  - wait: 50s
  - expect: {kind: Call, where: {api: elbv2, write: true}, count: 0}
  - settle
  - expect:
      kind: TargetGroupBinding
      where: {metadata: {annotations: {elbv2.k8s.aws/checkpoint: null, elbv2.k8s.aws/checkpoint-timestamp: null, mine: kept}}}
