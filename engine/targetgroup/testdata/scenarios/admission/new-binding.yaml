apiVersion: towtank/v1
kind: Scenario
name: a new binding takes its defaults from the group, in one call
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: a}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: nodes}
  - expect:
      kind: TargetGroupBinding
      where: {spec: {targetType: instance, ipAddressType: ipv4, targetGroupProtocol: TCP, vpcID: vpc-0123456789abcdef0}}
  - expect: {kind: Call, where: {operation: DescribeTargetGroups}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: a new binding goes by its ARN rather than its name
steps:
  - apply: {kind: TargetGroup, name: web, arn: "arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/web/1"}
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: a}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupName: absent
        targetGroupARN: "arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/web/1"
---
apiVersion: towtank/v1
kind: Scenario
name: a new binding can be applied again, keeping its defaults
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/binding.yaml
  - expect: {kind: TargetGroupBinding, where: {metadata: {generation: 1}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a new binding can be v1alpha1
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1alpha1
      kind: TargetGroupBinding
      metadata: {name: a}
      spec: {targetGroupName: web, serviceRef: {name: web, port: 80}}
  - settle
  - expect: {kind: TargetGroupBinding, where: {status: {conditions: [{type: Ready, status: "True"}]}}}
