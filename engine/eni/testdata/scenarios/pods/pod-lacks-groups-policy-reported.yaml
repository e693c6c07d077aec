apiVersion: towtank/v1
kind: Scenario
name: a pod that lacks the groups of its policy is reported if it is older than the policy, for as long as it runs
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - apply:
      apiVersion: vpcresources.k8s.aws/v1beta1
      kind: SecurityGroupPolicy
      metadata: {name: p}
      spec: {securityGroups: {groupIds: [sg-a]}, podSelector: {}}
  - expect: {kind: Event, where: {type: Warning, reason: SecurityGroupsMissing, object: Pod/a}, within: 1m}
  - wait: 29m
  - mark
  - wait: 1m
  - expect: {kind: Event, where: {type: Warning, reason: SecurityGroupsMissing, object: Pod/a}, within: 1m}
  - delete: {kind: Pod}
  - settle
  - mark
  - expect: {kind: Event, where: {reason: SecurityGroupsMissing}, count: 0, for: 1h}
---
apiVersion: towtank/v1
kind: Scenario
name: a pod that lacks the groups of its policy is reported if its labels come to match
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
      spec: {securityGroups: {groupIds: [sg-a]}, podSelector: {matchLabels: {app: a}}}
  - apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: db, labels: {role: db}}}
  - settle
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - expect: {kind: Event, where: {reason: SecurityGroupsMissing}, count: 0, for: 1h}
  - patch: {kind: Pod, with: {metadata: {labels: {app: a}}}}
  - expect: {kind: Event, where: {type: Warning, reason: SecurityGroupsMissing, object: Pod/a}, within: 1m}
---
apiVersion: towtank/v1
kind: Scenario
name: a pod that lacks the groups of its policy is reported or those of its ServiceAccount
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
      spec: {securityGroups: {groupIds: [sg-a]}, serviceAccountSelector: {matchLabels: {role: vault}}}
  - apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: db, labels: {role: db}}}
  - settle
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}], serviceAccountName: db}}
  - expect: {kind: Event, where: {reason: SecurityGroupsMissing}, count: 0, for: 1h}
  - patch: {kind: ServiceAccount, name: db, with: {metadata: {labels: {role: vault}}}}
  - wait: 30m
  - expect: {kind: Event, where: {type: Warning, reason: SecurityGroupsMissing, object: Pod/a}, within: 1m}
---
apiVersion: towtank/v1
kind: Scenario
name: a pod that lacks the groups of its policy is reported but not one that has them, or can have none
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
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}], hostNetwork: true}}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: c}
      spec: {containers: [{name: c, image: c}], nodeSelector: {kubernetes.io/os: windows}}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: d, labels: {eks.amazonaws.com/fargate-profile: p}, annotations: {fargate.amazonaws.com/pod-sg: sg-forged}}
      spec: {containers: [{name: c, image: c}]}
  - expect: {kind: Event, where: {reason: SecurityGroupsMissing}, count: 0, for: 1h}
