apiVersion: towtank/v1
kind: Scenario
name: an endpoint's security group is its own node's
steps:
  - apply:
      - {kind: SecurityGroup, name: sg-lb}
      - {kind: SecurityGroup, name: sg-other}
      - {kind: NodeGroup, name: a, count: 1}
      - {kind: NodeGroup, name: b, count: 1, securityGroups: [sg-other]}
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
  - expect: {kind: SecurityGroupRule, where: {group: sg-nodes}, count: 1}
  - expect: {kind: SecurityGroupRule, where: {group: sg-other}, count: 1}
  - drain: {node: b-1}
  - settle
  - expect: {kind: SecurityGroupRule, where: {group: sg-other}, count: 0}
  - expect: {kind: Outage, where: {group: web}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: an endpoint's security group is the one with the cluster's tag, of several
steps:
  - apply:
      - {kind: SecurityGroup, name: sg-lb}
      - {kind: SecurityGroup, name: sg-other}
      - {kind: NodeGroup, name: a, securityGroups: [sg-other, sg-nodes]}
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
  - expect: {kind: SecurityGroupRule, where: {group: sg-nodes}, count: 1}
  - expect: {kind: SecurityGroupRule, where: {}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: an endpoint's security group is an error if two have it
steps:
  - apply:
      - {kind: SecurityGroup, name: sg-lb}
      - {kind: SecurityGroup, name: sg-other, tags: {kubernetes.io/cluster/sim: shared, role: ingress}}
      - {kind: NodeGroup, name: a, securityGroups: [sg-other, sg-nodes]}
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
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: FailedNetworkReconcile}]}}
      within: 5s
  - expect: {kind: SecurityGroupRule, where: {}, count: 0}
  - expect: {kind: Target, count: 3}
  - patch: {kind: SecurityGroup, name: sg-other, with: {tags: null}}
  - expect: {kind: TargetGroupBinding, name: web, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}
  - expect: {kind: SecurityGroupRule, where: {group: sg-nodes}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: an endpoint's security group unless the flag tells them apart
settings: {service-target-eni-security-group-tags: {role: ingress}}
steps:
  - apply:
      - {kind: SecurityGroup, name: sg-lb}
      - {kind: SecurityGroup, name: sg-other, tags: {kubernetes.io/cluster/sim: shared, role: ingress}}
      - {kind: NodeGroup, name: a, securityGroups: [sg-other, sg-nodes]}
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
  - expect: {kind: SecurityGroupRule, where: {group: sg-other}, count: 1}
  - expect: {kind: SecurityGroupRule, where: {}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: an endpoint's security group is that of its branch interface
steps:
  - apply:
      - {kind: SecurityGroup, name: sg-lb}
      - {kind: SecurityGroup, name: sg-pods}
      - {kind: NodeGroup, name: a, trunk: true}
      - apiVersion: vpcresources.k8s.aws/v1beta1
        kind: SecurityGroupPolicy
        metadata: {name: all}
        spec: {podSelector: {}, securityGroups: {groupIds: [sg-pods]}}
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
  - expect: {kind: SecurityGroupRule, where: {group: sg-pods}, count: 1}
  - expect: {kind: SecurityGroupRule, where: {}, count: 1}
  - rollout: {name: web}
  - settle
  - expect: {kind: Outage, where: {group: web}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: an endpoint's security group is found by address on Fargate
settings: {controllers: targetgroup}
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}, {kind: NodeGroup, name: a, labels: {eks.amazonaws.com/compute-type: fargate}}]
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
  - expect: {kind: SecurityGroupRule, where: {group: sg-nodes}, count: 1}
  - wait: 5m
  - expect: {kind: Call, where: {operation: DescribeInstances}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: an endpoint's security group is found within a prefix on HyperPod
steps:
  - apply:
      - {kind: SecurityGroup, name: sg-lb}
      - kind: NodeGroup
        name: a
        count: 1
        instanceType: m5.4xlarge
        prefixDelegation: true
        labels: {sagemaker.amazonaws.com/compute-type: hyperpod}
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
  - expect: {kind: SecurityGroupRule, where: {group: sg-nodes}, count: 1}
  - expect: {kind: TargetGroupBinding, name: web, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}
  - scale: {name: web, replicas: 20}
  - settle
  - expect: {kind: TargetGroupBinding, name: web, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}
  - expect: {kind: NetworkInterface, where: {prefixes: 2}}
  - expect: {kind: Call, where: {operation: DescribeInstances}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: an endpoint's security group and on an ordinary node
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}, {kind: NodeGroup, name: a, prefixDelegation: true}]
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
  - expect: {kind: SecurityGroupRule, where: {group: sg-nodes}, count: 1}
  - rollout: {name: web}
  - settle
  - expect: {kind: Outage, where: {group: web}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: an endpoint's security group is found on an instance that AWS manages
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}, {kind: NodeGroup, name: a, managed: true}]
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
  - expect: {kind: SecurityGroupRule, where: {group: sg-nodes}, count: 1}
  - expect: {kind: TargetGroupBinding, name: web, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}
---
apiVersion: towtank/v1
kind: Scenario
name: an endpoint's security group and on such an interface
settings: {controllers: targetgroup}
steps:
  - apply:
      - {kind: SecurityGroup, name: sg-lb}
      - {kind: NodeGroup, name: a, managed: true, labels: {eks.amazonaws.com/compute-type: fargate}}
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
  - expect: {kind: SecurityGroupRule, where: {group: sg-nodes}, count: 1}
  - expect: {kind: TargetGroupBinding, name: web, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}
---
apiVersion: towtank/v1
kind: Scenario
name: an endpoint's security group is found while another zone is disrupted
steps:
  - apply:
      - {kind: SecurityGroup, name: sg-lb}
      - {kind: SecurityGroup, name: sg-other}
      - {kind: NodeGroup, name: a, count: 2, securityGroups: [sg-other]}
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: {kind: AvailabilityZone, name: us-west-2b, disrupted: true}
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 30080}]}]}}}
  - expect: {kind: SecurityGroupRule, where: {group: sg-other}, within: 20s}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: FailedNetworkReconcile}]}}
      within: 5s
  - heal
  - expect: {kind: TargetGroupBinding, name: web, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}
---
apiVersion: towtank/v1
kind: Scenario
name: an endpoint's security group is found beside an instance that EC2 does not know
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: {apiVersion: v1, kind: Node, metadata: {name: ghost}, spec: {providerID: "aws:///us-west-2a/i-unknown"}}
  - patch: {kind: Node, name: ghost, with: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - wait: 2m
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 30080}]}]}}}
  - expect: {kind: SecurityGroupRule, within: 2s}
  - expect: {kind: Call, where: {result: InvalidInstanceID.NotFound}}
  - delete: {kind: Node, name: ghost}
---
apiVersion: towtank/v1
kind: Scenario
name: an endpoint's security group is looked for in the nodes' VPC, not in that of a peered target group
settings: {aws-vpc-id: "", controllers: targetgroup}
steps:
  - apply:
      - {kind: SecurityGroup, name: sg-lb}
      - {kind: VPC, name: vpc-0000aaaa, cidrs: [10.1.0.0/16]}
      - {kind: NodeGroup, name: a, labels: {eks.amazonaws.com/compute-type: fargate}}
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, vpc: vpc-0000aaaa}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - expect: {kind: SecurityGroupRule, where: {group: sg-nodes}, count: 1}
  - expect: {kind: TargetGroupBinding, name: web, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}
---
apiVersion: towtank/v1
kind: Scenario
name: an endpoint's security group and so are rules that nothing needs
settings: {aws-vpc-id: "", controllers: targetgroup}
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}, {kind: VPC, name: vpc-0000aaaa, cidrs: [10.1.0.0/16]}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, vpc: vpc-0000aaaa}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - apply: {kind: SecurityGroup, name: sg-old}
  - apply:
      kind: SecurityGroupRule
      group: sg-old
      source: sg-lb
      fromPort: 1
      description: "elbv2.k8s.aws/targetGroupBinding=shared,towtank/owners=sim"
  - expect: {kind: SecurityGroupRule, where: {group: sg-old}, count: 0, within: 5m}
---
apiVersion: towtank/v1
kind: Scenario
name: an endpoint's security group is none on a hybrid node
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}, {kind: NodeGroup, name: a, labels: {eks.amazonaws.com/compute-type: hybrid}}]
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
  - expect: {kind: SecurityGroupRule, where: {}, count: 0}
  - expect: {kind: Target, count: 3}
  - expect: {kind: TargetGroupBinding, name: web, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}
---
apiVersion: towtank/v1
kind: Scenario
name: an endpoint's security group is presumed from its node's interfaces while reads lag
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - wait: 5m
  - fault: {reads: ec2, effect: stale, lag: 2m}
  - apply: ../../manifests/pods.yaml
  - expect: {kind: SecurityGroupRule, within: 8s}
---
apiVersion: towtank/v1
kind: Scenario
name: an endpoint's security group is found for IPv6 targets
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, ipAddressType: ipv6}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch: {kind: Service, with: {spec: {ipFamilyPolicy: RequireDualStack}}}
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - expect: {kind: SecurityGroupRule, where: {group: sg-nodes}, count: 1}
