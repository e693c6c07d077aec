apiVersion: towtank/v1
kind: Scenario
name: "E8, E10: the leak check asks EC2 with no event, less often while it finds nothing, but every 5 min"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - wait: 30m
  - mark
  - wait: 1h
  - expect: {kind: Call, where: {operation: DescribeInstances}, count: {min: 12, max: 16}}
---
apiVersion: towtank/v1
kind: Scenario
name: "E8, E10: the leak check finds a branch that nothing remembers, and then looks again in 1 min"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - wait: 30m
  - apply:
      kind: NetworkInterface
      name: eni-orphan
      trunk: eni-00000000000000003
      vlan: 7
      tags: {vpcresources.k8s.aws/trunk-eni-id: eni-00000000000000003, vpcresources.k8s.aws/vlan-id: "7"}
  - mark
  - expect: {kind: Call, where: {operation: ListPod}, count: 1, within: 305s}
  - mark
  - expect: {kind: Call, where: {operation: DescribeInstances}, count: 0, for: 58s}
  - expect: {kind: Call, where: {operation: DescribeInstances}, count: 1, within: 5s}
  - expect: {kind: NetworkInterface, name: eni-orphan, count: 0, within: 5s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E8, E10: the leak check tells a pod whose branch is gone"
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
  - delete: {kind: NetworkInterface, where: {pod: a}}
  - wait: 10m
  - expect: {kind: Event, where: {type: Warning, reason: BranchENIMissing, object: Pod/a}, within: 1m}
