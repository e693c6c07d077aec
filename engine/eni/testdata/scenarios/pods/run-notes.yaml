apiVersion: towtank/v1
kind: Scenario
name: a run notes why a pod waits
x-spec:
  note: InvalidGroup.NotFound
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
      spec: {securityGroups: {groupIds: [sg-typo]}, podSelector: {}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: a run notes why no node takes it
x-spec:
  note: Unsupported
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true, instanceType: t3.medium}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c, resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}}]}
---
apiVersion: towtank/v1
kind: Scenario
name: a run notes a pod that came before its policy
x-spec:
  note: have no branch
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - apply: ../../manifests/policy-all-pods.yaml
---
apiVersion: towtank/v1
kind: Scenario
name: a run notes a node that does not exist
x-spec:
  note: pods name the node nope
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}], nodeName: nope}}
