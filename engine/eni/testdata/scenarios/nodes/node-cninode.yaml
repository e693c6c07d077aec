apiVersion: towtank/v1
kind: Scenario
name: "E2, E18: a node's CNINode is made for an unmanaged node too"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - expect:
      kind: CNINode
      name: n-1
      labels: {kubernetes.io/os: linux}
      where:
        metadata:
          finalizers: [networking.k8s.aws/resource-cleanup]
          ownerReferences: [{kind: Node, name: n-1, controller: true}]
        spec: {tags: {cluster.k8s.amazonaws.com/name: sim, node.k8s.amazonaws.com/instance_id: n-1}}
---
apiVersion: towtank/v1
kind: Scenario
name: "E2, E18: a node's CNINode comes before anything in EC2, and a failure is reported"
steps:
  - fault: {call: "kube:CreateCNINode", effect: error, for: 3m}
  - apply: {kind: NodeGroup, name: n, count: 1, labels: {vpc.amazonaws.com/has-trunk-attached: x}}
  - expect: {kind: Event, where: {type: Warning, reason: CNINodeCreationFailed, object: Node/n-1}, within: 1m}
  - wait: 2m
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
  - settle
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E2, E18: a node's CNINode is repaired, and keeps what others have put there"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - patch:
      kind: CNINode
      with:
        metadata: {labels: {kubernetes.io/os: null, a: b}, finalizers: [example.com/x]}
        spec: {tags: {node.k8s.amazonaws.com/instance_id: wrong, team: blue}}
  - settle
  - expect:
      kind: CNINode
      labels: {kubernetes.io/os: linux, a: b}
      where:
        metadata: {finalizers: [example.com/x, networking.k8s.aws/resource-cleanup]}
        spec: {tags: {node.k8s.amazonaws.com/instance_id: n-1, team: blue}}
---
apiVersion: towtank/v1
kind: Scenario
name: "E2, E18: a node's CNINode is made again with the same spec"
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
  - patch: {kind: CNINode, with: {spec: {tags: {team: blue}}}}
  - delete: {kind: CNINode}
  - settle
  - expect: {kind: Call, where: {operation: CreateCNINode}, count: 1}
  - expect: {kind: CNINode, where: {spec: {tags: {team: blue}, features: [{name: SecurityGroupsForPods}]}}}
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "E2, E18: a node's CNINode holds up no pod while it cannot be repaired"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - fault: {call: "kube:PatchCNINode", effect: error}
  - patch: {kind: CNINode, with: {metadata: {labels: null}}}
  - expect: {kind: Event, where: {type: Warning, reason: NodeUpdateFailed, object: Node/n-1}, within: 1m}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - expect: {kind: NetworkInterface, where: {pod: a}, count: 1, within: 5s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E2, E18: a node's CNINode reports a finalizer that it cannot remove"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - fault: {call: "kube:PatchCNINode", effect: error, times: 1}
  - delete: {kind: CNINode}
  - expect: {kind: Event, where: {type: Warning, reason: CNINodeDeletionFailed, object: CNINode/n-1}, within: 1m}
