apiVersion: towtank/v1
kind: Scenario
name: a sweep that keeps failing counts as being retried, if a binding requests rules
x-spec: {lastStepFails: "is still being retried: looking for security-group rules"}
steps:
  - fault: {call: "ec2:DescribeSecurityGroups", effect: error, code: InvalidParameterValue}
  - apply: [{kind: TargetGroup, name: web}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - patch:
      kind: TargetGroupBinding
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]}}}
  - wait: 10s
  - settle
---
apiVersion: towtank/v1
kind: Scenario
name: a sweep need not be permitted if no binding requests rules
steps:
  - fault: {call: "ec2:DescribeSecurityGroups", effect: error, code: UnauthorizedOperation}
  - apply: [{kind: TargetGroup, name: web}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - wait: 10s
  - settle
---
apiVersion: towtank/v1
kind: Scenario
name: a cluster whose bindings request no rules comes to rest though EC2 cannot be asked
steps:
  - fault: {call: "ec2:DescribeSecurityGroups", effect: error, code: AccessDenied, for: 20m}
  - wait: 10m
  - settle: 5m
