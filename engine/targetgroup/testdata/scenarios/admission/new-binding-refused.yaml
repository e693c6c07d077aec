apiVersion: towtank/v1
kind: Scenario
name: a new binding is refused with {}
x-spec:
  lastStepFails: give it, or targetGroupName
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: a}
      spec: {serviceRef: {name: web, port: http}}
---
apiVersion: towtank/v1
kind: Scenario
name: "a new binding is refused with {targetGroupName: absent}"
x-spec:
  lastStepFails: TargetGroupNotFound
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: a}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: absent}
---
apiVersion: towtank/v1
kind: Scenario
name: "a new binding is refused with {targetGroupARN: nonsense}"
x-spec:
  lastStepFails: not a valid target group ARN
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: a}
      spec: {serviceRef: {name: web, port: http}, targetGroupARN: nonsense}
---
apiVersion: towtank/v1
kind: Scenario
name: "a new binding is refused with {targetGroupName: web, targetType: instance}"
x-spec:
  lastStepFails: "spec.targetType: Invalid value: \"instance\": the target group's is \"ip\""
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: a}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: web, targetType: instance}
---
apiVersion: towtank/v1
kind: Scenario
name: "a new binding is refused with {targetGroupName: web, ipAddressType: ipv6}"
x-spec:
  lastStepFails: spec.ipAddressType
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: a}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: web, ipAddressType: ipv6}
---
apiVersion: towtank/v1
kind: Scenario
name: "a new binding is refused with {targetGroupName: web, targetGroupProtocol: TLS}"
x-spec:
  lastStepFails: spec.targetGroupProtocol
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: a}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: web, targetGroupProtocol: TLS}
---
apiVersion: towtank/v1
kind: Scenario
name: "a new binding is refused with {targetGroupName: web, vpcID: vpc-0000000a}"
x-spec:
  lastStepFails: spec.vpcID
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: a}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: web, vpcID: vpc-0000000a}
---
apiVersion: towtank/v1
kind: Scenario
name: "a new binding is refused with {targetGroupName: web, vpcID: vpc-XYZ}"
x-spec:
  lastStepFails: hexadecimal
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: a}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: web, vpcID: vpc-XYZ}
---
apiVersion: towtank/v1
kind: Scenario
name: "a new binding is refused with {targetGroupName: web, nodeSelector: {}}"
x-spec:
  lastStepFails: only instance targets
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: a}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: web, nodeSelector: {}}
---
apiVersion: towtank/v1
kind: Scenario
name: "a new binding is refused with {targetGroupName: nodes, nodeSelector: {matchExpressions: [{key: a, operator: Near}]}}"
x-spec:
  lastStepFails: spec.nodeSelector
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: a}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupName: nodes
        nodeSelector: {matchExpressions: [{key: a, operator: Near}]}
---
apiVersion: towtank/v1
kind: Scenario
name: "a new binding is refused with {targetGroupName: nodes, targetGroupProtocol: QUIC}"
x-spec:
  lastStepFails: QUIC needs ip targets
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: a}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: nodes, targetGroupProtocol: QUIC}
---
apiVersion: towtank/v1
kind: Scenario
name: "a new binding is refused with {targetGroupName: nodes, targetType: instance, iamRoleArnToAssume: role}"
x-spec:
  lastStepFails: only ip targets
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: a}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: nodes, targetType: instance, iamRoleArnToAssume: role}
---
apiVersion: towtank/v1
kind: Scenario
name: "a new binding is refused with {targetGroupName: web, networking: {ingress: [{from: [{}], ports: []}]}}"
x-spec:
  lastStepFails: either ipBlock or securityGroup
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: a}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: web, networking: {ingress: [{from: [{}], ports: []}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "a new binding is refused with {targetGroupName: web, networking: {ingress: [{from: [{ipBlock: {cidr: all}}], ports: []}]}}"
x-spec:
  lastStepFails: ipBlock.cidr
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: a}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupName: web
        networking: {ingress: [{from: [{ipBlock: {cidr: all}}], ports: []}]}
---
apiVersion: towtank/v1
kind: Scenario
name: "a new binding is refused with {targetGroupName: nodes, networking: {ingress: [{from: [], ports: [{port: http}]}]}}"
x-spec:
  lastStepFails: need a port number
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: a}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupName: nodes
        networking: {ingress: [{from: [], ports: [{port: http}]}]}
