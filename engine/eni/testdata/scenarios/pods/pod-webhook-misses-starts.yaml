apiVersion: towtank/v1
kind: Scenario
name: a pod that the webhook misses starts if no policy selects it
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
  - controller: stop
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - expect: {kind: Pod, name: b, where: {status: {phase: Running}}, within: 30s}
---
apiVersion: towtank/v1
kind: Scenario
name: a pod that the webhook misses starts once its policy is deleted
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
  - delete: {kind: SecurityGroupPolicy}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - expect: {kind: Pod, name: a, where: {status: {phase: Running}}, within: 30s}
---
apiVersion: towtank/v1
kind: Scenario
name: a pod that the webhook misses starts with its branch, if it asks for that itself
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
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c, resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}}], nodeName: n-1}
  - controller: start
  - expect: {kind: Pod, name: a, where: {status: {phase: Running}}, within: 30s}
  - expect: {kind: NetworkInterface, where: {pod: a, securityGroups: [sg-a]}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: a pod that the webhook misses starts in kube-system, and is reported
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply:
      apiVersion: vpcresources.k8s.aws/v1beta1
      kind: SecurityGroupPolicy
      metadata: {namespace: kube-system, name: p}
      spec: {securityGroups: {groupIds: [sg-a]}, podSelector: {}}
  - settle
  - controller: stop
  - apply: {apiVersion: v1, kind: Pod, metadata: {namespace: kube-system, name: a}, spec: {containers: [{name: c, image: c}]}}
  - expect: {kind: Pod, name: a, where: {status: {phase: Running}}, within: 30s}
  - controller: start
  - expect: {kind: Event, where: {type: Warning, reason: SecurityGroupsMissing, object: Pod/a}, within: 1m}
---
apiVersion: towtank/v1
kind: Scenario
name: a pod that the webhook misses starts in towtank's namespace, also if a read fails
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply:
      apiVersion: vpcresources.k8s.aws/v1beta1
      kind: SecurityGroupPolicy
      metadata: {namespace: towtank-system, name: p}
      spec: {securityGroups: {groupIds: [sg-a]}, serviceAccountSelector: {matchLabels: {role: db}}}
  - fault: {call: "kube:GetServiceAccount", effect: error}
  - apply: {apiVersion: v1, kind: Pod, metadata: {namespace: towtank-system, name: a}, spec: {containers: [{name: c, image: c}]}}
  - expect: {kind: Pod, name: a, where: {status: {phase: Running}}, within: 30s}
---
apiVersion: towtank/v1
kind: Scenario
name: a pod that the webhook misses starts in a dry run
settings: {dry-run: true}
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply:
      apiVersion: vpcresources.k8s.aws/v1beta1
      kind: SecurityGroupPolicy
      metadata: {name: p}
      spec: {securityGroups: {groupIds: [sg-a]}, podSelector: {}}
  - settle
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - expect: {kind: Pod, name: a, where: {status: {phase: Running}}, within: 30s}
---
apiVersion: towtank/v1
kind: Scenario
name: a pod that the webhook misses starts if only the sweep runs
settings: {controllers: eni, disable-controller: true}
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply:
      apiVersion: vpcresources.k8s.aws/v1beta1
      kind: SecurityGroupPolicy
      metadata: {name: p}
      spec: {securityGroups: {groupIds: [sg-a]}, podSelector: {}}
  - settle
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - expect: {kind: Pod, name: a, where: {status: {phase: Running}}, within: 30s}
