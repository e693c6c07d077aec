apiVersion: towtank/v1
kind: Scenario
name: a refusal gives the true cause of a failed look-up our own budget
settings: {aws-api-throttle: "elbv2:DescribeTargetGroups=0.01:1"}
x-spec:
  lastStepFails: the controller's own request budget is spent
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply: ../../manifests/binding.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: b}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: nodes}
---
apiVersion: towtank/v1
kind: Scenario
name: a refusal gives the true cause of a failed look-up throttling
settings: {aws-max-retries: 2}
x-spec:
  lastStepFails: AWS is throttling the account
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - fault: {call: "elbv2:DescribeTargetGroups", effect: throttle}
  - apply: ../../manifests/binding.yaml
---
apiVersion: towtank/v1
kind: Scenario
name: a refusal gives the true cause of a failed look-up an internal error
settings: {aws-max-retries: 2}
x-spec:
  lastStepFails: AWS reports an error of its own
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - fault: {call: "elbv2:DescribeTargetGroups", effect: error}
  - apply: ../../manifests/binding.yaml
---
apiVersion: towtank/v1
kind: Scenario
name: a refusal gives the true cause of a failed look-up a missing permission
settings: {aws-max-retries: 2}
x-spec:
  lastStepFails: "may call elasticloadbalancing:DescribeTargetGroups"
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - fault: {call: "elbv2:DescribeTargetGroups", effect: error, code: AccessDenied}
  - apply: ../../manifests/binding.yaml
