apiVersion: towtank/v1
kind: Scenario
name: a user cannot create a pod with a branch
x-spec:
  lastStepFails: is the controller's to set
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a, annotations: {vpc.amazonaws.com/pod-eni: '[]'}}
      spec: {containers: [{name: c, image: c}]}
---
apiVersion: towtank/v1
kind: Scenario
name: a user cannot change a pod's branch
x-spec:
  lastStepFails: only the controller may change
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
  - patch: {kind: Pod, name: a, with: {metadata: {annotations: {vpc.amazonaws.com/pod-eni: '[]'}}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a user cannot remove it
x-spec:
  lastStepFails: not kubernetes-admin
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
  - patch: {kind: Pod, name: a, with: {metadata: {annotations: {vpc.amazonaws.com/pod-eni: null}}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a user cannot give a pod a Windows address
settings: {enable-windows-prefix-delegation: true}
x-spec:
  lastStepFails: only the controller may change
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, os: windows}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: amazon-vpc-cni, namespace: kube-system}
      data: {enable-windows-ipam: 'true'}
  - settle
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - patch: {kind: Pod, name: a, with: {metadata: {annotations: {vpc.amazonaws.com/PrivateIPv4Address: 10.0.0.9/18}}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a user cannot change a Fargate pod's groups
x-spec:
  lastStepFails: cannot be changed
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - patch: {kind: Pod, name: a, with: {metadata: {annotations: {fargate.amazonaws.com/pod-sg: sg-a}}}}
