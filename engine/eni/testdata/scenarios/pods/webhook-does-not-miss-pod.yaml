apiVersion: towtank/v1
kind: Scenario
name: the webhook does not miss a pod whose policy the cache has not seen
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - fault: {watch: SecurityGroupPolicy, effect: stale, for: 1m}
  - apply:
      apiVersion: vpcresources.k8s.aws/v1beta1
      kind: SecurityGroupPolicy
      metadata: {name: p}
      spec: {securityGroups: {groupIds: [sg-a]}, podSelector: {}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - expect: {kind: NetworkInterface, where: {pod: a, securityGroups: [sg-a]}, count: 1, within: 5s}
---
apiVersion: towtank/v1
kind: Scenario
name: the webhook does not miss a pod while policies cannot be listed
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - fault: {call: "kube:ListSecurityGroupPolicy", effect: error, times: 1}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - expect:
      kind: Pod
      name: a
      where:
        spec: {containers: [{resources: {requests: {vpc.amazonaws.com/pod-eni: "1"}, limits: {vpc.amazonaws.com/pod-eni: "1"}}}]}
      count: 1
---
apiVersion: towtank/v1
kind: Scenario
name: the webhook does not miss a pod that has copied another's annotation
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
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a, annotations: {towtank/no-security-group-policy: 'true'}}
      spec: {containers: [{name: c, image: c}], serviceAccountName: db}
  - expect:
      kind: Pod
      name: a
      where:
        spec: {containers: [{resources: {requests: {vpc.amazonaws.com/pod-eni: "1"}, limits: {vpc.amazonaws.com/pod-eni: "1"}}}]}
      count: 1
  - expect: {kind: Pod, where: {metadata: {annotations: {towtank/no-security-group-policy: null}}}}
