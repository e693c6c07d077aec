apiVersion: towtank/v1
kind: Scenario
name: "E1: a node is managed if its CNINode lists the feature"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E1: a node is managed if it has the label, whatever its value"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, labels: {vpc.amazonaws.com/has-trunk-attached: 'false'}}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E1: a node is managed by the older OS label too"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - patch:
      kind: Node
      with: {metadata: {labels: {kubernetes.io/os: null, beta.kubernetes.io/os: linux, vpc.amazonaws.com/has-trunk-attached: x}}}
  - settle
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E1: a node is managed not otherwise, and EC2 is then not asked about it"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 0, for: 10m}
  - expect: {kind: Call, where: {operation: DescribeInstances}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "E1: a node is managed not without an OS label"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - patch: {kind: Node, with: {metadata: {labels: {kubernetes.io/os: null, vpc.amazonaws.com/has-trunk-attached: x}}}}
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 0, for: 10m}
---
apiVersion: towtank/v1
kind: Scenario
name: "E1: a node is managed not without an instance id"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply:
      apiVersion: v1
      kind: Node
      metadata: {name: bare, labels: {kubernetes.io/os: linux, vpc.amazonaws.com/has-trunk-attached: x}}
      spec: {providerID: ''}
  - settle
  - expect: {kind: Call, where: {operation: DescribeInstances}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "E1: a node is managed not in Auto Mode, where it gets no CNINode either"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true, labels: {eks.amazonaws.com/compute-type: auto}}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 0, for: 10m}
  - expect: {kind: CNINode, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "E1: a node is managed not on Windows while IPAM is off"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, os: windows, labels: {vpc.amazonaws.com/has-trunk-attached: x}}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 0, for: 10m}
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
