apiVersion: towtank/v1
kind: Scenario
name: "E3, E4: transitions unmanaged to managed tells the version, and advertises capacity"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - patch: {kind: Node, with: {metadata: {labels: {vpc.amazonaws.com/has-trunk-attached: x}}}}
  - settle
  - expect: {kind: Event, where: {type: Normal, reason: NodeTrunkInitiated, object: Node/n-1}, within: 1m}
  - expect: {kind: Node, where: {status: {capacity: {vpc.amazonaws.com/pod-eni: "9"}}}}
  - expect: {kind: Event, where: {reason: ControllerVersionNotice, message: The node is managed by towtank dev}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E3, E4: transitions managed to unmanaged leaves live pods their branches, and reclaims the others, across a restart too"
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
  - patch: {kind: CNINode, with: {spec: {features: []}}}
  - controller: crash
  - wait: 10m
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
  - delete: {kind: Pod, name: a}
  - settle
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 1}
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E3, E4: transitions and tells a new pod why it gets none"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - patch: {kind: CNINode, with: {spec: {features: []}}}
  - settle
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - expect: {kind: Event, where: {type: Warning, reason: BranchAllocationFailed, object: Pod/a}, within: 1m}
  - settle
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "E3, E4: transitions still managed restores capacity, and does not start over"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - patch: {kind: Node, with: {status: {capacity: {vpc.amazonaws.com/pod-eni: "0"}}}}
  - patch: {kind: Node, with: {metadata: {labels: {a: b}}}}
  - settle
  - expect: {kind: Node, where: {status: {capacity: {vpc.amazonaws.com/pod-eni: "9"}}}}
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
  - expect: {kind: Event, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "E3, E4: transitions still unmanaged does nothing"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - mark
  - patch: {kind: Node, with: {metadata: {labels: {a: b}}}}
  - settle
  - expect: {kind: Call, where: {write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "E3, E4: transitions a slow node stalls no other"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - fault: {call: "ec2:CreateNetworkInterface", effect: delay, by: 5m, times: 1}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - wait: 1s
  - apply: {kind: NodeGroup, name: m, count: 1, trunk: true}
  - expect: {kind: NetworkInterface, where: {type: trunk, status: in-use}, count: 2, within: 30s}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}], nodeName: m-1}}
  - expect: {kind: NetworkInterface, where: {type: branch, pod: b}, count: 1, within: 30s}
