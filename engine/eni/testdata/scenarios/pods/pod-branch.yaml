apiVersion: towtank/v1
kind: Scenario
name: "E13: a pod's branch has the groups of all matching policies, the lowest VLAN id, and upstream's tags"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply:
      apiVersion: vpcresources.k8s.aws/v1beta1
      kind: SecurityGroupPolicy
      metadata: {name: more}
      spec: {securityGroups: {groupIds: [sg-b, sg-a]}, podSelector: {}}
  - settle
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - expect:
      kind: NetworkInterface
      where:
        pod: a
        vlan: 1
        securityGroups: [sg-a, sg-b]
        description: aws-k8s-branch-eni
        tags:
          "eks:eni:owner": eks-vpc-resource-controller
          kubernetes.io/cluster/sim: owned
          node.k8s.amazonaws.com/instance_id: n-1
          vpcresources.k8s.aws/vlan-id: "1"
          vpcresources.k8s.aws/trunk-eni-id: eni-00000000000000003
      count: 1
  - expect: {kind: Event, where: {type: Normal, reason: SecurityGroupRequested, object: Pod/a}, within: 1m}
  - expect: {kind: Event, where: {type: Normal, reason: ResourceAllocated, object: Pod/a}, within: 1m}
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "E13: a pod's branch is named in upstream's format"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - expect:
      kind: Pod
      where:
        metadata:
          annotations:
            vpc.amazonaws.com/pod-eni: '[{"eniId":"eni-00000000000000005","ifAddress":"02:00:0a:00:00:06","privateIp":"10.0.0.6","ipv6Addr":"2001:db8::a00:6","vlanId":1,"subnetCidr":"10.0.0.0/18","subnetV6Cidr":"2001:db8::/64","associationID":"trunk-assoc-00000000000000006-of-eni-00000000000000005"}]'
---
apiVersion: towtank/v1
kind: Scenario
name: "E13: a pod's branch comes as often as its containers ask"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c, resources: {limits: {vpc.amazonaws.com/pod-eni: 2}}}]}
  - settle
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 2}
---
apiVersion: towtank/v1
kind: Scenario
name: "E13: a pod's branch has the node's groups if no policy matches, with a Warning"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c, resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}}], nodeName: n-1}
  - expect: {kind: Event, where: {type: Warning, reason: SecurityGroupRequested, object: Pod/a}, within: 1m}
  - settle
  - expect: {kind: NetworkInterface, where: {pod: a, securityGroups: [sg-nodes]}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E13: a pod's branch is not changed by an edit of the policy"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - mark
  - apply:
      apiVersion: vpcresources.k8s.aws/v1beta1
      kind: SecurityGroupPolicy
      metadata: {name: all}
      spec: {securityGroups: {groupIds: [sg-b]}, podSelector: {}}
  - wait: 10m
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "E13: a pod's branch follows a policy that the cache has not seen"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - fault: {watch: SecurityGroupPolicy, effect: stale, for: 1m}
  - apply:
      apiVersion: vpcresources.k8s.aws/v1beta1
      kind: SecurityGroupPolicy
      metadata: {name: all}
      spec: {securityGroups: {groupIds: [sg-b]}, podSelector: {}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - expect: {kind: NetworkInterface, where: {pod: a, securityGroups: [sg-b]}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E13: a pod's branch is not made for a pod that only the cache still has"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - fault: {call: "kube:GetPod", effect: delay, by: 5s, times: 1}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - wait: 1s
  - delete: {kind: Pod}
  - settle
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "E13: a pod's branch is retried for as long as it takes"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply:
      apiVersion: vpcresources.k8s.aws/v1beta1
      kind: SecurityGroupPolicy
      metadata: {name: all}
      spec: {securityGroups: {groupIds: [sg-late]}, podSelector: {}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - expect: {kind: Event, where: {type: Warning, reason: BranchAllocationFailed, object: Pod/a}, within: 1m}
  - wait: 1h
  - apply: {kind: SecurityGroup, name: sg-late}
  - expect: {kind: NetworkInterface, where: {pod: a}, count: 1, within: 122s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E13: a pod's branch is kept for the next try if a later step fails"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - fault: {call: "ec2:AssociateTrunkInterface", effect: error, for: 20m}
  - fault: {call: "kube:PatchPod", effect: error, times: 1}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - expect: {kind: Call, where: {operation: CreateNetworkInterface}, count: 1}
  - expect: {kind: Event, where: {type: Warning, reason: BranchENIAnnotationFailed, object: Pod/a}, within: 1m}
---
apiVersion: towtank/v1
kind: Scenario
name: "E13: a pod's branch goes with no cool-down if its pod never had it"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - fault: {call: "ec2:AssociateTrunkInterface", effect: error, code: UnauthorizedOperation}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - wait: 10s
  - delete: {kind: Pod}
  - expect: {kind: NetworkInterface, where: {description: aws-k8s-branch-eni}, count: 0, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E13: a pod's branch takes another VLAN id if EC2 knows better"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply:
      kind: NetworkInterface
      name: eni-orphan
      trunk: eni-00000000000000003
      vlan: 1
      tags: {vpcresources.k8s.aws/trunk-eni-id: eni-00000000000000003, vpcresources.k8s.aws/vlan-id: "1"}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - expect: {kind: NetworkInterface, where: {pod: a, vlan: 2}, count: 1, within: 5s}
  - settle
  - expect: {kind: NetworkInterface, where: {description: aws-k8s-branch-eni}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E13: a pod's branch is made again if it is deleted on the way"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - fault: {call: "ec2:AssociateTrunkInterface", effect: delay, by: 5s, times: 1}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - wait: 2s
  - delete: {kind: NetworkInterface, where: {status: available}}
  - expect: {kind: NetworkInterface, where: {pod: a}, count: 1, within: 90s}
