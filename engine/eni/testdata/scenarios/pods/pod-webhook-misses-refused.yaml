apiVersion: towtank/v1
kind: Scenario
name: a pod that the webhook misses is refused if a policy selects it
x-spec:
  lastStepFails: may select this pod, but towtank's webhook has not given it its security groups
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - controller: stop
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: a pod that the webhook misses is refused while the controller runs
x-spec:
  lastStepFails: may select this pod, but towtank's webhook has not given it its security groups
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - fault: {webhook: /mutate-v1-pod-eni, effect: lostReply}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: a pod that the webhook misses is refused even one that the controller has never seen
x-spec:
  lastStepFails: may select this pod, but towtank's webhook has not given it its security groups
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - controller: stop
  - apply:
      apiVersion: vpcresources.k8s.aws/v1beta1
      kind: SecurityGroupPolicy
      metadata: {name: p}
      spec: {securityGroups: {groupIds: [sg-a]}, podSelector: {}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: a pod that the webhook misses is refused though it has copied another's annotation, if its labels decide
x-spec:
  lastStepFails: may select this pod, but towtank's webhook has not given it its security groups
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply:
      apiVersion: vpcresources.k8s.aws/v1beta1
      kind: SecurityGroupPolicy
      metadata: {name: p}
      spec: {securityGroups: {groupIds: [sg-a]}, podSelector: {}}
  - apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: db, labels: {role: db}}}
  - settle
  - controller: stop
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a, annotations: {towtank/no-security-group-policy: 'true'}}
      spec: {containers: [{name: c, image: c}]}
---
apiVersion: towtank/v1
kind: Scenario
name: a pod that the webhook misses is refused if only its ServiceAccount can tell
x-spec:
  lastStepFails: may select this pod, but towtank's webhook has not given it its security groups
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply:
      apiVersion: vpcresources.k8s.aws/v1beta1
      kind: SecurityGroupPolicy
      metadata: {name: p}
      spec: {securityGroups: {groupIds: [sg-a]}, serviceAccountSelector: {matchLabels: {role: db}}}
  - apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: db, labels: {role: db}}}
  - settle
  - controller: stop
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: a pod that the webhook misses is refused and that cannot be read
x-spec:
  lastStepFails: may select this pod, but towtank's webhook has not given it its security groups
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply:
      apiVersion: vpcresources.k8s.aws/v1beta1
      kind: SecurityGroupPolicy
      metadata: {name: p}
      spec: {securityGroups: {groupIds: [sg-a]}, serviceAccountSelector: {matchLabels: {role: db}}}
  - apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: db, labels: {role: db}}}
  - settle
  - fault: {call: "kube:GetServiceAccount", effect: error}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}], serviceAccountName: db}}
---
apiVersion: towtank/v1
kind: Scenario
name: a pod that the webhook misses is refused if the webhook has only a stale cache to go by
x-spec:
  lastStepFails: may select this pod, but towtank's webhook has not given it its security groups
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply:
      apiVersion: vpcresources.k8s.aws/v1beta1
      kind: SecurityGroupPolicy
      metadata: {name: p}
      spec: {securityGroups: {groupIds: [sg-a]}, serviceAccountSelector: {matchLabels: {role: db}}}
  - apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: db, labels: {role: db}}}
  - settle
  - fault: {watch: SecurityGroupPolicy, effect: stale}
  - fault: {call: "kube:ListSecurityGroupPolicy", effect: error}
  - apply:
      apiVersion: vpcresources.k8s.aws/v1beta1
      kind: SecurityGroupPolicy
      metadata: {name: new}
      spec: {securityGroups: {groupIds: [sg-b]}, podSelector: {}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
