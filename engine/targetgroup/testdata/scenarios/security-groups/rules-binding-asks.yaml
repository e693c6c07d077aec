apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for come before its targets"
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - fault: {call: "ec2:AuthorizeSecurityGroupIngress", effect: delay, by: 5s}
  - apply: ../../manifests/pods.yaml
  - expect: {kind: Target, within: 15s}
  - expect:
      kind: SecurityGroupRule
      where:
        group: sg-nodes
        protocol: tcp
        fromPort: 8080
        toPort: 8080
        description: "elbv2.k8s.aws/targetGroupBinding=shared,towtank/owners=sim"
      count: 1
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for keep an ip target waiting for 10 s at most"
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - fault: {call: "ec2:DescribeInstances", effect: delay, by: 29s}
  - apply: ../../manifests/pods.yaml
  - expect: {kind: Target, count: 3, within: 20s}
  - expect: {kind: SecurityGroupRule, where: {}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for do not keep ip targets out when they fail"
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-absent}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - expect: {kind: Target, count: 3, within: 10s}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: FailedNetworkReconcile}]}}
      within: 5s
  - expect: {kind: Event, where: {type: Warning, reason: FailedNetworkReconcile}}
  - apply: {kind: SecurityGroup, name: sg-absent}
  - expect: {kind: TargetGroupBinding, name: web, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}
  - expect: {kind: SecurityGroupRule, where: {source: sg-absent}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for nor instance targets"
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-absent}}], ports: [{port: 30080}]}]}}}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: FailedNetworkReconcile}]}}
      within: 5s
  - patch: {kind: NodeGroup, with: {count: 4}}
  - expect: {kind: Target, count: 4, within: 11s}
  - patch: {kind: Node, name: default-1, with: {metadata: {labels: {node-role.kubernetes.io/master: ""}}}}
  - apply: {kind: SecurityGroup, name: sg-absent}
  - expect: {kind: TargetGroupBinding, name: web, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}
  - expect: {kind: Target, where: {id: default-1, state: draining}, within: 5m}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for so nodes can be replaced while their groups cannot be looked up"
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 30080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "ec2:DescribeInstances", effect: error}
  - apply: {kind: NodeGroup, name: fresh}
  - expect: {kind: Target, where: {state: healthy}, count: 6, within: 1m}
  - expect: {kind: Outage, where: {group: web}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for merge for one group and protocol, over all bindings"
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
          networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 9090}, {port: 53, protocol: UDP}]}]}
  - settle
  - expect: {kind: SecurityGroupRule, where: {protocol: tcp, fromPort: 8080, toPort: 9090}, count: 1}
  - expect: {kind: SecurityGroupRule, where: {protocol: udp, fromPort: 53, toPort: 53}, count: 1}
  - expect: {kind: SecurityGroupRule, where: {}, count: 2}
  - delete: {kind: TargetGroupBinding, name: admin}
  - settle
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080, toPort: 8080}, count: 1}
  - expect: {kind: SecurityGroupRule, where: {}, count: 1}
  - expect: {kind: Outage, where: {group: web}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for unless the flag says not to"
settings: {disable-restricted-sg-rules: true}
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
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}, {port: 9090}]}]}}}
  - settle
  - expect: {kind: SecurityGroupRule, where: {fromPort: 9090, toPort: 9090}, count: 1}
  - expect: {kind: SecurityGroupRule, where: {}, count: 2}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for never merge for blocks, which are masked"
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
      with:
        spec:
          networking:
            ingress:
              - {from: [{ipBlock: {cidr: 10.0.3.4/16}}, {ipBlock: {cidr: "2001:DB8::/56"}}], ports: [{port: 8080}, {port: 9090}]}
  - settle
  - expect: {kind: SecurityGroupRule, where: {source: 10.0.0.0/16}, count: 2}
  - expect: {kind: SecurityGroupRule, where: {source: "2001:db8::/56"}, count: 2}
  - expect: {kind: SecurityGroupRule, where: {}, count: 4}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for take a named port from the pods, and no port for all"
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
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: app}, {protocol: UDP}]}]}}}
  - settle
  - expect: {kind: SecurityGroupRule, where: {protocol: tcp, fromPort: 8080, toPort: 8080}, count: 1}
  - expect: {kind: SecurityGroupRule, where: {protocol: udp, fromPort: 0, toPort: 65535}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for report a name that the pods lack, and keep the rest"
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
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}, {port: absent}]}]}}}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: FailedNetworkReconcile}]}}
      within: 5s
  - settle
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080, toPort: 8080}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for are none for an empty list of ports, with a Warning"
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/16}}], ports: []}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - expect: {kind: SecurityGroupRule, where: {}, count: 0}
  - expect: {kind: Event, where: {reason: FailedNetworkReconcile}, count: 1}
  - expect: {kind: TargetGroupBinding, name: web, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for cost a rollout no write"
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
  - rollout: {name: web}
  - settle
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
  - expect: {kind: Outage, where: {group: web}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for are mended when deleted outside"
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
  - delete: {kind: SecurityGroupRule}
  - expect: {kind: SecurityGroupRule, within: 5m}
  - settle
  - expect: {kind: Outage, where: {cause: blocked}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for outlive the last target for as long as it gets requests"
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
  - scale: {name: web, replicas: 0}
  - expect: {kind: SecurityGroupRule, for: 25s}
  - expect: {kind: SecurityGroupRule, count: 0, within: 10s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for also across a restart"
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
  - scale: {name: web, replicas: 0}
  - wait: 1s
  - controller: crash
  - expect: {kind: SecurityGroupRule, for: 25s}
  - expect: {kind: SecurityGroupRule, count: 0, within: 2m}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for and when a new process is late to deregister it"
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
  - scale: {name: web, replicas: 0}
  - fault: {call: "elbv2:DeregisterTargets", effect: error, for: 1m}
  - controller: start
  - expect: {kind: Target, where: {state: draining}, count: 3, within: 3m}
  - expect: {kind: SecurityGroupRule, for: 25s}
  - expect: {kind: SecurityGroupRule, count: 0, within: 2m}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for and when reads no longer show the target"
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: nlb}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - patch: {kind: TargetGroup, with: {deregistrationDelay: 0s}}
  - scale: {name: web, replicas: 0}
  - wait: 1s
  - controller: crash
  - expect: {kind: SecurityGroupRule, for: 5m}
  - expect: {kind: SecurityGroupRule, count: 0, within: 90s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for for as long as an NLB needs, if the binding has no protocol"
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: nlb}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - patch: {kind: TargetGroupBinding, with: {spec: {targetGroupProtocol: null}}}
  - scale: {name: web, replicas: 0}
  - expect: {kind: SecurityGroupRule, for: 5m}
  - expect: {kind: SecurityGroupRule, where: {source: sg-lb}, count: 0, within: 30s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for even one that routes for 5 min"
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: nlb, propagationDelay: 5m}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - scale: {name: web, replicas: 0}
  - expect: {kind: SecurityGroupRule, for: 5m}
  - expect: {kind: SecurityGroupRule, where: {source: sg-lb}, count: 0, within: 30s}
  - expect: {kind: Outage, where: {cause: blocked}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for also for instance targets"
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: nlb, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 30080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - patch: {kind: TargetGroupBinding, with: {spec: {targetGroupProtocol: null}}}
  - delete: {kind: Service}
  - expect: {kind: SecurityGroupRule, for: 5m}
  - expect: {kind: SecurityGroupRule, where: {source: sg-lb}, count: 0, within: 30s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for or if that cannot be looked up"
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: nlb}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - fault: {call: "elbv2:DescribeTargetGroups", effect: error, code: AccessDenied}
  - patch: {kind: TargetGroupBinding, with: {spec: {targetGroupProtocol: null}}}
  - scale: {name: web, replicas: 0}
  - expect: {kind: Target, where: {state: draining}, count: 3, within: 2s}
  - expect: {kind: SecurityGroupRule, for: 5m}
  - expect: {kind: SecurityGroupRule, where: {source: sg-lb}, count: 0, within: 30s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for but no longer than an ALB needs"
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
  - patch: {kind: TargetGroupBinding, with: {spec: {targetGroupProtocol: null}}}
  - scale: {name: web, replicas: 0}
  - expect: {kind: SecurityGroupRule, count: 0, within: 35s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for go with spec.networking"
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
  - patch: {kind: TargetGroupBinding, with: {spec: {networking: null}}}
  - expect: {kind: SecurityGroupRule, count: 0, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T11: the rules that a binding asks for or with the binding, even if no controller saw that"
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
  - delete: {kind: TargetGroupBinding}
  - patch: {kind: Service, with: {metadata: {labels: {a: b}}}}
  - controller: start
  - expect: {kind: TargetGroupBinding, count: 0, within: 1m}
  - expect: {kind: SecurityGroupRule, count: 0, within: 35s}
