apiVersion: towtank/v1
kind: Scenario
name: "E16, E18: after a Node is deleted the branches of a running instance go after their cool-down, and its trunk stays"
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
  - delete: {kind: Node}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 2, for: 59s}
  - expect: {kind: CNINode, count: 1}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 0, within: 5s}
  - settle
  - expect: {kind: CNINode, count: 0}
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E16, E18: after a Node is deleted those of a terminated instance go at once, also if it ended unseen"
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
  - controller: stop
  - delete: {kind: Instance}
  - wait: 2m
  - controller: start
  - expect: {kind: NetworkInterface, count: 0, within: 3s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E16, E18: after a Node is deleted the finalizer waits for every deletion"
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
  - fault: {call: "ec2:DeleteNetworkInterface", effect: error, for: 10m}
  - delete: {kind: Instance}
  - expect: {kind: CNINode, count: 1, for: 9m}
  - expect: {kind: Event, where: {type: Warning, reason: InterfaceDeletionFailed, object: CNINode/n-1}, within: 1m}
---
apiVersion: towtank/v1
kind: Scenario
name: "E16, E18: after a Node is deleted an unmanaged node's CNI interfaces go too, and nobody else's"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply:
      kind: NetworkInterface
      name: eni-cni
      tags: {"eks:eni:owner": amazon-vpc-cni, node.k8s.amazonaws.com/instance_id: n-1}
  - apply: {kind: NetworkInterface, name: eni-unowned, tags: {node.k8s.amazonaws.com/instance_id: n-1}}
  - apply:
      kind: NetworkInterface
      name: eni-elsewhere
      tags: {"eks:eni:owner": amazon-vpc-cni, node.k8s.amazonaws.com/instance_id: i-other}
  - apply:
      kind: NetworkInterface
      name: eni-moved
      tags: {"eks:eni:owner": amazon-vpc-cni, node.k8s.amazonaws.com/instance_id: n-1, kubernetes.io/cluster/next: owned}
  - delete: {kind: Instance}
  - settle
  - expect: {kind: NetworkInterface, name: eni-cni, count: 0}
  - expect: {kind: NetworkInterface, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "E16, E18: after a Node is deleted the finalizer waits for the record of the instance, and no deletion does"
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
  - fault: {call: "kube:CreateConfigMap", effect: error, for: 10m}
  - delete: {kind: Instance}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 0, within: 1m}
  - expect: {kind: CNINode, count: 1, for: 8m}
  - expect: {kind: Event, where: {type: Warning, reason: NodeUpdateFailed, object: CNINode/n-1}, within: 1m}
---
apiVersion: towtank/v1
kind: Scenario
name: "E16, E18: after a Node is deleted the record drops an instance after a day, unless an interface still names it"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 3}
      - kind: NetworkInterface
        name: eni-stray
        status: in-use
        tags: {"eks:eni:owner": amazon-vpc-cni, node.k8s.amazonaws.com/instance_id: n-2}
  - settle
  - apply: {kind: NodeGroup, name: n, count: 1}
  - wait: 25h
  - delete: {kind: Instance, name: n-1}
  - settle
  - expect: {kind: ConfigMap, name: towtank-eni-departed, where: {data: {n-3: null}}}
  - patch: {kind: NetworkInterface, name: eni-stray, with: {status: available}}
  - expect: {kind: NetworkInterface, name: eni-stray, count: 1, for: 299s}
  - expect: {kind: NetworkInterface, name: eni-stray, count: 0, within: 130s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E16, E18: after a Node is deleted a Windows node needs no clean-up"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, os: windows}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - delete: {kind: Instance}
  - settle
  - expect: {kind: CNINode, count: 0}
  - expect: {kind: Call, where: {operation: DescribeInstances}, count: 0}
