apiVersion: towtank/v1
kind: Scenario
name: "E14: the limit holds for pods that passed the scheduler by"
settings: {branch-limits: {m5.large: 1}}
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
      spec: {containers: [{name: c, image: c, resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}}], nodeName: n-1}
  - settle
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: b}
      spec: {containers: [{name: c, image: c, resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}}], nodeName: n-1}
  - expect: {kind: Event, where: {type: Warning, reason: BranchAllocationFailed, object: Pod/b}, within: 1m}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 1, for: 10m}
  - delete: {kind: Pod, name: a}
  - expect: {kind: NetworkInterface, where: {pod: b, vlan: 1}, count: 1, within: 65s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E14: the limit counts an allocation that is under way"
settings: {branch-limits: {m5.large: 1}}
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - fault: {call: "ec2:CreateNetworkInterface", effect: lostReply, times: 1}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c, resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}}], nodeName: n-1}
  - wait: 2s
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: b}
      spec: {containers: [{name: c, image: c, resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}}], nodeName: n-1}
  - expect: {kind: NetworkInterface, where: {description: aws-k8s-branch-eni}, count: {max: 1}, for: 5m}
  - expect: {kind: NetworkInterface, where: {pod: a}, count: 1}
