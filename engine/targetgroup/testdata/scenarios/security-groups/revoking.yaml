apiVersion: towtank/v1
kind: Scenario
name: "T17, T20, T21: revoking must be permitted before the finalizer goes"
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
  - fault: {call: "ec2:RevokeSecurityGroupIngress", effect: error, code: UnauthorizedOperation, for: 1m}
  - delete: {kind: TargetGroupBinding}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: FailedCleanup}]}}
      within: 5s
  - expect: {kind: Target, where: {state: draining}, count: 3}
  - expect: {kind: TargetGroupBinding, count: 0, within: 4m}
  - expect: {kind: SecurityGroupRule, where: {}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T17, T20, T21: revoking comes before the finalizer goes, if the Service has gone too"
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
  - fault: {call: "ec2:RevokeSecurityGroupIngress", effect: error, code: UnauthorizedOperation, for: 1m}
  - delete: {kind: Service}
  - delete: {kind: TargetGroupBinding}
  - wait: 30s
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: FailedCleanup}]}}
      within: 5s
  - expect: {kind: Target, where: {state: draining}, count: 3}
  - expect: {kind: TargetGroupBinding, count: 0, within: 4m}
  - expect: {kind: SecurityGroupRule, where: {}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T17, T20, T21: revoking follows a missing Service"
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
  - delete: {kind: Service}
  - expect: {kind: SecurityGroupRule, for: 25s}
  - expect: {kind: SecurityGroupRule, count: 0, within: 10s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T17, T20, T21: revoking of another binding's rule keeps no finalizer"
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
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 9090}]}]}}}
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: []}]}}}
  - settle
  - fault: {call: "ec2:RevokeSecurityGroupIngress", effect: error, code: UnauthorizedOperation}
  - patch:
      kind: TargetGroupBinding
      name: admin
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/16}}], ports: []}]}}}
  - wait: 5s
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-absent}}], ports: [{port: 1}]}]}}}
  - wait: 5s
  - controller: stop
  - delete: {kind: TargetGroupBinding, name: web}
  - controller: start
  - expect: {kind: TargetGroupBinding, name: web, count: 0, within: 1m}
  - expect: {kind: SecurityGroupRule, where: {}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "T17, T20, T21: revoking makes room in a full group"
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}, {kind: Quota, name: rules-per-group, limit: 1}]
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
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]}}}
  - expect: {kind: SecurityGroupRule, where: {source: 10.0.0.0/16}, within: 3s}
  - expect: {kind: TargetGroupBinding, name: web, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}
---
apiVersion: towtank/v1
kind: Scenario
name: "T17, T20, T21: revoking but not by closing a needed port"
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}, {kind: Quota, name: rules-per-group, limit: 1}]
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
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 9090}]}]}}}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: FailedNetworkReconcile}]}}
      within: 5s
  - wait: 10m
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080, toPort: 8080}, count: 1}
  - expect: {kind: TargetGroupBinding, name: web, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}
  - expect: {kind: Outage, where: {group: web}, count: 0}
  - patch: {kind: Quota, name: rules-per-group, with: {limit: 2}}
  - expect: {kind: SecurityGroupRule, where: {toPort: 9090}, within: 125s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T17, T20, T21: revoking nor one that a wider block covers"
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
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8}}], ports: [{port: 8080}]}]}}}
  - settle
  - apply: {kind: Quota, name: rules-per-group, limit: 1}
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]}}}
  - expect: {kind: SecurityGroupRule, where: {source: 10.0.0.0/8}, for: 10m}
---
apiVersion: towtank/v1
kind: Scenario
name: "T17, T20, T21: revoking spares a binding that the cache has yet to show"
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
  - fault: {watch: TargetGroupBinding, effect: stale, for: 10m}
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
  - scale: {name: web, replicas: 0}
  - expect: {kind: SecurityGroupRule, for: 8m}
---
apiVersion: towtank/v1
kind: Scenario
name: "T17, T20, T21: revoking is not caused by a restart"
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
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 9090}]}]}}}
  - settle
  - wait: 1m
  - mark
  - controller: crash
  - wait: 10m
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T17, T20, T21: revoking one bad rule keeps no other out"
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
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-absent}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 9090}]}]
  - expect: {kind: SecurityGroupRule, where: {source: 10.0.0.0/16}, within: 3s}
  - settle
  - expect: {kind: TargetGroupBinding, name: web, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}
