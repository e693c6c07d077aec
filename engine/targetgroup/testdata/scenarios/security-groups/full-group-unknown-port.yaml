apiVersion: towtank/v1
kind: Scenario
name: a full group may be retried for a binding that also names a port which its pods lack
steps:
  - apply: [{kind: Quota, name: rules-per-group, limit: 1}, {kind: TargetGroup, name: web}]
  - apply: [../../manifests/service.yaml, ../../manifests/pods.yaml, ../../manifests/binding.yaml]
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 10.0.3.0/24}}], ports: [{port: 80}, {port: 8080}, {port: absent}]}]}}}
  - wait: 1m
  - settle
  - expect: {kind: Call, where: {operation: AuthorizeSecurityGroupIngress, result: RulesPerSecurityGroupLimitExceeded}}
  - expect: {kind: TargetGroupBinding, name: web, where: {status: {conditions: [{type: Ready, reason: FailedNetworkReconcile}]}}}
