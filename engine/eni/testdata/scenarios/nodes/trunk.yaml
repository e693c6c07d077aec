apiVersion: towtank/v1
kind: Scenario
name: "E12: a trunk is tagged, permitted, and deleted with its instance"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - expect:
      kind: NetworkInterface
      where:
        type: trunk
        description: aws-k8s-trunk-eni
        deleteOnTermination: true
        securityGroups: [sg-nodes]
        tags:
          "eks:eni:owner": eks-vpc-resource-controller
          kubernetes.io/cluster/sim: owned
          node.k8s.amazonaws.com/instance_id: n-1
      count: 1
  - expect: {kind: Call, where: {operation: CreateNetworkInterfacePermission}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E12: a trunk that another has made is used as it is"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {kind: NetworkInterface, name: eni-theirs, type: trunk, instance: n-1}
  - wait: 10s
  - patch: {kind: Node, with: {metadata: {labels: {vpc.amazonaws.com/has-trunk-attached: x}}}}
  - settle
  - expect: {kind: Node, where: {status: {capacity: {vpc.amazonaws.com/pod-eni: "9"}}}}
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "E12: a trunk is not tried on a type that takes none"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true, instanceType: t3.medium}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - expect: {kind: Event, where: {type: Warning, reason: Unsupported, object: Node/n-1}, within: 1m}
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "E12: a trunk is not made while the instance has no room for it"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, instanceType: m6g.medium}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: {kind: NetworkInterface, name: eni-cni, instance: n-1}
  - wait: 10s
  - patch: {kind: Node, with: {metadata: {labels: {vpc.amazonaws.com/has-trunk-attached: x}}}}
  - expect: {kind: Event, where: {type: Warning, reason: TrunkENICreationFailed, object: Node/n-1}, within: 1m}
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 0, for: 10m}
  - delete: {kind: NetworkInterface, name: eni-cni}
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 1, within: 5m}
---
apiVersion: towtank/v1
kind: Scenario
name: "E12: a trunk is rolled back if EC2 refuses to attach it"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - fault: {call: "ec2:AttachNetworkInterface", effect: error, code: UnauthorizedOperation, times: 2}
  - patch: {kind: Node, with: {metadata: {labels: {vpc.amazonaws.com/has-trunk-attached: x}}}}
  - settle
  - expect: {kind: Event, where: {type: Normal, reason: NodeTrunkFailedInit, object: Node/n-1}, within: 1m}
  - expect: {kind: Call, where: {operation: DeleteNetworkInterface}, count: 2}
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E12: a trunk is made once, though the process dies and reads lag"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - wait: 1m
  - fault: {reads: ec2, effect: stale, lag: 15s, for: 2m}
  - fault: {call: "ec2:AttachNetworkInterface", effect: crashAfter, times: 1}
  - patch: {kind: Node, with: {metadata: {labels: {vpc.amazonaws.com/has-trunk-attached: x}}}}
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: {max: 1}, for: 3m}
  - expect: {kind: Node, where: {status: {capacity: {vpc.amazonaws.com/pod-eni: "9"}}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "E12: a trunk is replaced if someone moves it to another machine"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply: {kind: NodeGroup, name: other, count: 1}
  - patch: {kind: NetworkInterface, where: {type: trunk}, with: {instance: other-1}}
  - expect: {kind: NetworkInterface, where: {type: trunk, status: in-use, node: n-1}, count: 1, within: 7m}
  - expect: {kind: Event, where: {type: Warning, reason: TrunkENICreationFailed, object: Node/n-1}, within: 1m}
---
apiVersion: towtank/v1
kind: Scenario
name: "E12: a trunk is made again if someone deletes it"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - delete: {kind: NetworkInterface, where: {type: trunk}}
  - expect: {kind: NetworkInterface, where: {type: trunk, status: in-use}, count: 1, within: 6m}
