apiVersion: towtank/v1
kind: Scenario
name: rules that others made an unmanaged one satisfies the need, and stays
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: {kind: SecurityGroupRule, group: sg-nodes, source: sg-lb, fromPort: 8080, description: "mine"}
  - mark
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - delete: {kind: TargetGroupBinding}
  - settle
  - expect: {kind: SecurityGroupRule, where: {description: mine}, count: 1}
  - expect: {kind: Call, where: {api: ec2, write: true, result: ok}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: rules that others made upstream's is adopted as it is, and goes in its time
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
  - controller: stop
  - patch: {kind: SecurityGroupRule, with: {description: "elbv2.k8s.aws/targetGroupBinding=shared"}}
  - wait: 1m
  - mark
  - controller: start
  - wait: 10m
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
  - delete: {kind: TargetGroupBinding}
  - settle
  - expect: {kind: SecurityGroupRule, where: {}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: rules that others made upstream's unneeded ones leave the cluster's groups
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply:
      kind: SecurityGroupRule
      group: sg-nodes
      source: sg-lb
      fromPort: 1
      description: "elbv2.k8s.aws/targetGroupBinding=shared"
  - expect: {kind: SecurityGroupRule, count: 0, within: 5m}
---
apiVersion: towtank/v1
kind: Scenario
name: rules that others made unless another cluster has the group too
steps:
  - apply:
      - {kind: SecurityGroup, name: sg-lb}
      - {kind: SecurityGroup, name: sg-nodes, tags: {kubernetes.io/cluster/sim: shared, kubernetes.io/cluster/b: shared}}
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply:
      kind: SecurityGroupRule
      group: sg-nodes
      source: sg-lb
      fromPort: 1
      description: "elbv2.k8s.aws/targetGroupBinding=shared"
  - expect: {kind: SecurityGroupRule, for: 20m}
---
apiVersion: towtank/v1
kind: Scenario
name: rules that others made or we serve one namespace
settings: {watch-namespace: default, controllers: targetgroup}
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
  - expect:
      kind: SecurityGroupRule
      where: {description: "elbv2.k8s.aws/targetGroupBinding=shared,towtank/owners=sim/default"}
      count: 1
  - apply:
      kind: SecurityGroupRule
      group: sg-nodes
      source: sg-lb
      fromPort: 1
      description: "elbv2.k8s.aws/targetGroupBinding=shared"
  - apply:
      kind: SecurityGroupRule
      group: sg-nodes
      source: sg-lb
      fromPort: 2
      description: "elbv2.k8s.aws/targetGroupBinding=shared,towtank/owners=sim/other"
  - delete: {kind: TargetGroupBinding}
  - settle
  - wait: 20m
  - expect: {kind: SecurityGroupRule, where: {}, count: 2}
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: rules that others made those of a time with --watch-namespace are ours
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
  - controller: stop
  - apply:
      kind: SecurityGroupRule
      group: sg-nodes
      source: sg-lb
      fromPort: 8080
      description: "elbv2.k8s.aws/targetGroupBinding=shared,towtank/owners=sim/default"
  - apply:
      kind: SecurityGroupRule
      group: sg-nodes
      source: sg-lb
      fromPort: 1
      description: "elbv2.k8s.aws/targetGroupBinding=shared,towtank/owners=sim/other"
  - apply:
      kind: SecurityGroupRule
      group: sg-nodes
      source: sg-lb
      fromPort: 2
      description: "elbv2.k8s.aws/targetGroupBinding=shared,towtank/owners=simple"
  - controller: start
  - settle
  - expect: {kind: SecurityGroupRule, where: {fromPort: 1}, count: 0}
  - delete: {kind: TargetGroupBinding}
  - settle
  - expect: {kind: SecurityGroupRule, where: {fromPort: 2}, count: 1}
  - expect: {kind: SecurityGroupRule, where: {}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: rules that others made another cluster's is claimed, and handed back
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply:
      kind: SecurityGroupRule
      group: sg-nodes
      source: sg-lb
      fromPort: 8080
      description: "elbv2.k8s.aws/targetGroupBinding=shared,team=x,towtank/owners=b"
  - wait: 10s
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - expect:
      kind: SecurityGroupRule
      where: {description: "elbv2.k8s.aws/targetGroupBinding=shared,team=x,towtank/owners=b+sim"}
      count: 1
  - delete: {kind: TargetGroupBinding}
  - settle
  - expect:
      kind: SecurityGroupRule
      where: {description: "elbv2.k8s.aws/targetGroupBinding=shared,team=x,towtank/owners=b"}
      count: 1
---
apiVersion: towtank/v1
kind: Scenario
name: rules that others made one that another has released is claimed before it is revoked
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
  - apply:
      kind: SecurityGroupRule
      group: sg-nodes
      source: sg-lb
      fromPort: 1
      description: "elbv2.k8s.aws/targetGroupBinding=shared,towtank/owners=b"
  - wait: 5m
  - apply:
      kind: SecurityGroupRule
      group: sg-nodes
      source: sg-lb
      fromPort: 8080
      description: "elbv2.k8s.aws/targetGroupBinding=shared,towtank/released-by=b"
  - expect:
      kind: SecurityGroupRule
      where: {description: "elbv2.k8s.aws/targetGroupBinding=shared,towtank/owners=sim"}
      within: 25s
---
apiVersion: towtank/v1
kind: Scenario
name: rules that others made one that we have released stays if another claims it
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
  - apply:
      kind: SecurityGroupRule
      group: sg-nodes
      source: sg-lb
      fromPort: 1
      description: "elbv2.k8s.aws/targetGroupBinding=shared,towtank/owners=b"
  - wait: 10s
  - delete: {kind: TargetGroupBinding}
  - expect:
      kind: SecurityGroupRule
      where: {description: "elbv2.k8s.aws/targetGroupBinding=shared,towtank/released-by=sim"}
      within: 35s
  - wait: 40s
  - apply:
      kind: SecurityGroupRule
      group: sg-nodes
      source: sg-lb
      fromPort: 8080
      description: "elbv2.k8s.aws/targetGroupBinding=shared,towtank/owners=b"
  - settle
  - wait: 10m
  - expect: {kind: SecurityGroupRule, where: {}, count: 2}
