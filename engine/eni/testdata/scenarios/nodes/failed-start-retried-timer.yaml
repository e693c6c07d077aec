apiVersion: towtank/v1
kind: Scenario
name: "E5: a failed start is retried on a timer with a Warning, and at most 2 min apart"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - fault: {call: "ec2:DescribeInstances", effect: error, code: UnauthorizedOperation}
  - patch: {kind: Node, with: {metadata: {labels: {vpc.amazonaws.com/has-trunk-attached: x}}}}
  - expect: {kind: Event, where: {type: Warning, reason: InterfaceCheckFailed, object: Node/n-1}, within: 1m}
  - wait: 1h
  - heal
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 1, within: 121s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E5: a failed start is retried on a timer and an instance that EC2 does not know is reported"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply:
      apiVersion: v1
      kind: Node
      metadata: {name: bare, labels: {kubernetes.io/os: linux, vpc.amazonaws.com/has-trunk-attached: x}}
      spec: {providerID: 'aws:///z/i-none'}
  - settle
  - expect: {kind: Event, where: {type: Warning, reason: InterfaceCheckFailed, object: Node/bare}, within: 1m}
