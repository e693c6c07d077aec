apiVersion: towtank/v1
kind: Scenario
name: the ConfigMap of retained rules goes only after its rules when the revoke is slow
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: TargetGroupBinding, name: web, count: 0, within: 2s}
  - fault: {call: "ec2:RevokeSecurityGroupIngress", effect: delay, by: 10s}
  - expect: {kind: ConfigMap, count: 0, within: 5m}
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: the ConfigMap of retained rules goes only after its rules when it is refused for a time
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: TargetGroupBinding, name: web, count: 0, within: 2s}
  - fault: {call: "ec2:RevokeSecurityGroupIngress", effect: error, code: UnauthorizedOperation, for: 3m}
  - expect: {kind: ConfigMap, name: towtank-retained-rules, namespace: kube-system, for: 3m}
  - expect: {kind: ConfigMap, count: 0, within: 5m}
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: the ConfigMap of retained rules goes only after its rules when the group is shared, so that the rule is released first
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: TargetGroupBinding, name: web, count: 0, within: 2s}
  - apply:
      kind: SecurityGroupRule
      group: sg-nodes
      source: sg-lb
      fromPort: 1
      description: "elbv2.k8s.aws/targetGroupBinding=shared,towtank/owners=b"
  - expect: {kind: ConfigMap, name: towtank-retained-rules, namespace: kube-system, for: 80s}
  - expect: {kind: ConfigMap, count: 0, within: 5m}
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: the ConfigMap of retained rules goes only after its rules when they end while no controller runs
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: TargetGroupBinding, name: web, count: 0, within: 2s}
  - controller: stop
  - wait: 2m
  - controller: start
  - expect: {kind: ConfigMap, count: 0, within: 5m}
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: the ConfigMap of retained rules goes only after its rules when a new process cannot list the groups
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: TargetGroupBinding, name: web, count: 0, within: 2s}
  - fault: {call: "ec2:DescribeSecurityGroups", effect: error, for: 4m}
  - controller: crash
  - expect: {kind: ConfigMap, name: towtank-retained-rules, namespace: kube-system, for: 4m}
  - expect: {kind: ConfigMap, count: 0, within: 5m}
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: the ConfigMap of retained rules does not wait for a rule that another binding needs
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - apply: {kind: TargetGroup, name: admin}
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: admin}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: admin}
  - patch:
      kind: TargetGroupBinding
      name: admin
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - settle
  - delete: {kind: TargetGroupBinding, name: web}
  - expect: {kind: TargetGroupBinding, name: web, count: 0, within: 2s}
  - expect: {kind: ConfigMap, name: towtank-retained-rules, namespace: kube-system, for: 25s}
  - expect: {kind: ConfigMap, count: 0, within: 10s}
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 1}
