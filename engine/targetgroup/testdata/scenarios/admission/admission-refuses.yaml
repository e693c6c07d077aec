apiVersion: towtank/v1
kind: Scenario
name: admission refuses a second binding of a group
x-spec:
  lastStepFails: binding default/web already has this group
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
      spec: {serviceRef: {name: web, port: http}, targetGroupName: web}
---
apiVersion: towtank/v1
kind: Scenario
name: admission refuses a binding that stops sharing
x-spec:
  lastStepFails: only if all set multiClusterTargetGroup
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: a}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: web, multiClusterTargetGroup: true}
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: b}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: web, multiClusterTargetGroup: true}
  - patch: {kind: TargetGroupBinding, name: b, with: {spec: {multiClusterTargetGroup: false}}}
---
apiVersion: towtank/v1
kind: Scenario
name: admission refuses another ARN
x-spec:
  lastStepFails: "spec.targetGroupARN: Forbidden"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - patch: {kind: TargetGroupBinding, with: {spec: {targetGroupARN: other}}}
---
apiVersion: towtank/v1
kind: Scenario
name: admission refuses another target type
x-spec:
  lastStepFails: "spec.targetType: Forbidden"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - patch: {kind: TargetGroupBinding, with: {spec: {targetType: null}}}
---
apiVersion: towtank/v1
kind: Scenario
name: admission refuses another family
x-spec:
  lastStepFails: "spec.ipAddressType: Forbidden"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - patch: {kind: TargetGroupBinding, with: {spec: {ipAddressType: ipv6}}}
---
apiVersion: towtank/v1
kind: Scenario
name: admission refuses another VPC
x-spec:
  lastStepFails: "spec.vpcID: Forbidden"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - patch: {kind: TargetGroupBinding, with: {spec: {vpcID: vpc-0000000a}}}
---
apiVersion: towtank/v1
kind: Scenario
name: admission refuses any binding while the controller is down
x-spec:
  lastStepFails: failed calling webhook
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - controller: stop
  - apply: ../../manifests/binding.yaml
