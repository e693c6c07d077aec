apiVersion: towtank/v1
kind: Scenario
name: a new pod asks for a branch if its labels match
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
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a, labels: {app: a}}, spec: {containers: [{name: c, image: c}]}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - expect:
      kind: Pod
      name: a
      where:
        spec: {containers: [{resources: {requests: {vpc.amazonaws.com/pod-eni: "1"}, limits: {vpc.amazonaws.com/pod-eni: "1"}}}]}
      count: 1
  - expect:
      kind: Pod
      name: b
      where:
        spec: {containers: [{resources: {requests: {vpc.amazonaws.com/pod-eni: "1"}, limits: {vpc.amazonaws.com/pod-eni: "1"}}}]}
      count: 0
---
apiVersion: towtank/v1
kind: Scenario
name: a new pod asks for a branch if its ServiceAccount's do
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
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}], serviceAccountName: db}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - expect:
      kind: Pod
      name: a
      where:
        spec: {containers: [{resources: {requests: {vpc.amazonaws.com/pod-eni: "1"}, limits: {vpc.amazonaws.com/pod-eni: "1"}}}]}
      count: 1
  - expect:
      kind: Pod
      name: b
      where:
        spec: {containers: [{resources: {requests: {vpc.amazonaws.com/pod-eni: "1"}, limits: {vpc.amazonaws.com/pod-eni: "1"}}}]}
      count: 0
---
apiVersion: towtank/v1
kind: Scenario
name: a new pod asks for a branch only if both selectors match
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
      spec:
        securityGroups: {groupIds: [sg-a]}
        podSelector: {matchLabels: {app: a}}
        serviceAccountSelector: {matchLabels: {role: db}}
  - apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: db, labels: {role: db}}}
  - settle
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a, labels: {app: a}}
      spec: {containers: [{name: c, image: c}], serviceAccountName: db}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}], serviceAccountName: db}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: c, labels: {app: a}}, spec: {containers: [{name: c, image: c}]}}
  - expect:
      kind: Pod
      name: a
      where:
        spec: {containers: [{resources: {requests: {vpc.amazonaws.com/pod-eni: "1"}, limits: {vpc.amazonaws.com/pod-eni: "1"}}}]}
      count: 1
  - expect:
      kind: Pod
      name: b
      where:
        spec: {containers: [{resources: {requests: {vpc.amazonaws.com/pod-eni: "1"}, limits: {vpc.amazonaws.com/pod-eni: "1"}}}]}
      count: 0
  - expect:
      kind: Pod
      name: c
      where:
        spec: {containers: [{resources: {requests: {vpc.amazonaws.com/pod-eni: "1"}, limits: {vpc.amazonaws.com/pod-eni: "1"}}}]}
      count: 0
---
apiVersion: towtank/v1
kind: Scenario
name: a new pod asks for a branch not by a policy with no selector, which is reported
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
      spec: {securityGroups: {groupIds: [sg-a]}}
  - apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: db, labels: {role: db}}}
  - settle
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - expect:
      kind: Pod
      name: a
      where:
        spec: {containers: [{resources: {requests: {vpc.amazonaws.com/pod-eni: "1"}, limits: {vpc.amazonaws.com/pod-eni: "1"}}}]}
      count: 0
  - expect: {kind: Event, where: {type: Warning, reason: InvalidPolicy, object: SecurityGroupPolicy/p}, within: 1m}
---
apiVersion: towtank/v1
kind: Scenario
name: a new pod asks for a branch not in another namespace
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: other}, spec: {containers: [{name: c, image: c}]}}
  - expect:
      kind: Pod
      name: a
      where:
        spec: {containers: [{resources: {requests: {vpc.amazonaws.com/pod-eni: "1"}, limits: {vpc.amazonaws.com/pod-eni: "1"}}}]}
      count: 0
---
apiVersion: towtank/v1
kind: Scenario
name: a new pod asks for a branch not on the host's network
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}], hostNetwork: true}}
  - expect:
      kind: Pod
      name: a
      where:
        spec: {containers: [{resources: {requests: {vpc.amazonaws.com/pod-eni: "1"}, limits: {vpc.amazonaws.com/pod-eni: "1"}}}]}
      count: 0
---
apiVersion: towtank/v1
kind: Scenario
name: a new pod asks for a branch not on Windows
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
      spec: {containers: [{name: c, image: c}], nodeSelector: {kubernetes.io/os: windows}}
  - expect:
      kind: Pod
      name: a
      where:
        spec: {containers: [{resources: {requests: {vpc.amazonaws.com/pod-eni: "1"}, limits: {vpc.amazonaws.com/pod-eni: "1"}}}]}
      count: 0
  - expect:
      kind: Pod
      name: a
      where:
        spec:
          containers:
            - resources:
                requests: {vpc.amazonaws.com/PrivateIPv4Address: "1"}
                limits: {vpc.amazonaws.com/PrivateIPv4Address: "1"}
      count: 0
---
apiVersion: towtank/v1
kind: Scenario
name: a new pod asks for a branch not on Fargate, where it is told its groups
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
      metadata: {name: more}
      spec: {securityGroups: {groupIds: [sg-b, sg-a]}, podSelector: {}}
  - settle
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a, labels: {eks.amazonaws.com/fargate-profile: p}, annotations: {fargate.amazonaws.com/pod-sg: sg-forged}}
      spec: {containers: [{name: c, image: c}]}
  - expect:
      kind: Pod
      name: a
      where:
        spec: {containers: [{resources: {requests: {vpc.amazonaws.com/pod-eni: "1"}, limits: {vpc.amazonaws.com/pod-eni: "1"}}}]}
      count: 0
  - expect: {kind: Pod, where: {metadata: {annotations: {fargate.amazonaws.com/pod-sg: "sg-a,sg-b"}}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a new pod asks for a branch or that it has none
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a, labels: {eks.amazonaws.com/fargate-profile: p}, annotations: {fargate.amazonaws.com/pod-sg: sg-forged}}
      spec: {containers: [{name: c, image: c}]}
  - expect: {kind: Pod, where: {metadata: {annotations: {fargate.amazonaws.com/pod-sg: null}}}}
