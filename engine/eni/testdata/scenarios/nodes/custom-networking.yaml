apiVersion: towtank/v1
kind: Scenario
name: "E6, E7, E11: custom networking by the feature's value"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {kind: Subnet, name: subnet-pods, cidr: 100.64.0.0/24}
  - apply:
      apiVersion: crd.k8s.amazonaws.com/v1alpha1
      kind: ENIConfig
      metadata: {name: pods}
      spec: {subnet: subnet-pods, securityGroups: [sg-b]}
  - apply: {apiVersion: crd.k8s.amazonaws.com/v1alpha1, kind: ENIConfig, metadata: {name: plain}, spec: {subnet: subnet-pods}}
  - settle
  - patch: {kind: CNINode, with: {spec: {features: [{name: SecurityGroupsForPods}, {name: CustomNetworking, value: pods}]}}}
  - settle
  - expect: {kind: NetworkInterface, where: {type: trunk, subnet: subnet-pods, securityGroups: [sg-b]}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E6, E7, E11: custom networking by the label, which wins; no groups means the primary interface's"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {kind: Subnet, name: subnet-pods, cidr: 100.64.0.0/24}
  - apply:
      apiVersion: crd.k8s.amazonaws.com/v1alpha1
      kind: ENIConfig
      metadata: {name: pods}
      spec: {subnet: subnet-pods, securityGroups: [sg-b]}
  - apply: {apiVersion: crd.k8s.amazonaws.com/v1alpha1, kind: ENIConfig, metadata: {name: plain}, spec: {subnet: subnet-pods}}
  - settle
  - patch: {kind: CNINode, with: {spec: {features: [{name: CustomNetworking, value: pods}]}}}
  - patch: {kind: Node, with: {metadata: {labels: {vpc.amazonaws.com/has-trunk-attached: x, vpc.amazonaws.com/eniConfig: plain}}}}
  - settle
  - expect: {kind: NetworkInterface, where: {type: trunk, subnet: subnet-pods, securityGroups: [sg-nodes]}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E6, E7, E11: custom networking with no name makes nothing"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {kind: Subnet, name: subnet-pods, cidr: 100.64.0.0/24}
  - apply:
      apiVersion: crd.k8s.amazonaws.com/v1alpha1
      kind: ENIConfig
      metadata: {name: pods}
      spec: {subnet: subnet-pods, securityGroups: [sg-b]}
  - apply: {apiVersion: crd.k8s.amazonaws.com/v1alpha1, kind: ENIConfig, metadata: {name: plain}, spec: {subnet: subnet-pods}}
  - settle
  - patch: {kind: CNINode, with: {spec: {features: [{name: SecurityGroupsForPods}, {name: CustomNetworking}]}}}
  - expect: {kind: Event, where: {type: Warning, reason: EniConfigNameNotFound, object: Node/n-1}, within: 1m}
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 0, for: 10m}
---
apiVersion: towtank/v1
kind: Scenario
name: "E6, E7, E11: custom networking with a missing ENIConfig waits for it"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {kind: Subnet, name: subnet-pods, cidr: 100.64.0.0/24}
  - apply:
      apiVersion: crd.k8s.amazonaws.com/v1alpha1
      kind: ENIConfig
      metadata: {name: pods}
      spec: {subnet: subnet-pods, securityGroups: [sg-b]}
  - apply: {apiVersion: crd.k8s.amazonaws.com/v1alpha1, kind: ENIConfig, metadata: {name: plain}, spec: {subnet: subnet-pods}}
  - settle
  - patch: {kind: Node, with: {metadata: {labels: {vpc.amazonaws.com/has-trunk-attached: x, vpc.amazonaws.com/eniConfig: late}}}}
  - expect: {kind: Event, where: {type: Warning, reason: EniConfigNotFound, object: Node/n-1}, within: 1m}
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 0, for: 10m}
  - apply: {apiVersion: crd.k8s.amazonaws.com/v1alpha1, kind: ENIConfig, metadata: {name: late}, spec: {subnet: subnet-pods}}
  - expect: {kind: NetworkInterface, where: {type: trunk, subnet: subnet-pods}, count: 1, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E6, E7, E11: custom networking in another zone makes nothing"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {kind: Subnet, name: subnet-pods, cidr: 100.64.0.0/24}
  - apply:
      apiVersion: crd.k8s.amazonaws.com/v1alpha1
      kind: ENIConfig
      metadata: {name: pods}
      spec: {subnet: subnet-pods, securityGroups: [sg-b]}
  - apply: {apiVersion: crd.k8s.amazonaws.com/v1alpha1, kind: ENIConfig, metadata: {name: plain}, spec: {subnet: subnet-pods}}
  - settle
  - apply: {apiVersion: crd.k8s.amazonaws.com/v1alpha1, kind: ENIConfig, metadata: {name: far}, spec: {subnet: subnet-b}}
  - patch: {kind: Node, with: {metadata: {labels: {vpc.amazonaws.com/has-trunk-attached: x, vpc.amazonaws.com/eniConfig: far}}}}
  - expect: {kind: Event, where: {type: Warning, reason: TrunkENICreationFailed, object: Node/n-1}, within: 1m}
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 0, for: 10m}
---
apiVersion: towtank/v1
kind: Scenario
name: "E6, E7, E11: custom networking with an empty subnet changes nothing"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {kind: Subnet, name: subnet-pods, cidr: 100.64.0.0/24}
  - apply:
      apiVersion: crd.k8s.amazonaws.com/v1alpha1
      kind: ENIConfig
      metadata: {name: pods}
      spec: {subnet: subnet-pods, securityGroups: [sg-b]}
  - apply: {apiVersion: crd.k8s.amazonaws.com/v1alpha1, kind: ENIConfig, metadata: {name: plain}, spec: {subnet: subnet-pods}}
  - settle
  - patch: {kind: Node, with: {metadata: {labels: {vpc.amazonaws.com/has-trunk-attached: x, vpc.amazonaws.com/eniConfig: pods}}}}
  - settle
  - apply:
      apiVersion: crd.k8s.amazonaws.com/v1alpha1
      kind: ENIConfig
      metadata: {name: pods}
      spec: {subnet: "", securityGroups: [sg-a]}
  - settle
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c, resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}}], nodeName: n-1}
  - settle
  - expect: {kind: NetworkInterface, where: {type: branch, subnet: subnet-pods, securityGroups: [sg-b]}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E6, E7, E11: custom networking is cleared with its source, but the trunk stays as it is"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {kind: Subnet, name: subnet-pods, cidr: 100.64.0.0/24}
  - apply:
      apiVersion: crd.k8s.amazonaws.com/v1alpha1
      kind: ENIConfig
      metadata: {name: pods}
      spec: {subnet: subnet-pods, securityGroups: [sg-b]}
  - apply: {apiVersion: crd.k8s.amazonaws.com/v1alpha1, kind: ENIConfig, metadata: {name: plain}, spec: {subnet: subnet-pods}}
  - settle
  - patch: {kind: Node, with: {metadata: {labels: {vpc.amazonaws.com/has-trunk-attached: x, vpc.amazonaws.com/eniConfig: pods}}}}
  - settle
  - patch: {kind: Node, with: {metadata: {labels: {vpc.amazonaws.com/eniConfig: null}}}}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c, resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}}], nodeName: n-1}
  - settle
  - expect: {kind: NetworkInterface, where: {type: branch, subnet: subnet-a, securityGroups: [sg-nodes]}, count: 1}
  - expect: {kind: NetworkInterface, where: {type: trunk, securityGroups: [sg-b]}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E6, E7, E11: custom networking is not taken to be off when the CNINode cannot be read"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {kind: Subnet, name: subnet-pods, cidr: 100.64.0.0/24}
  - apply:
      apiVersion: crd.k8s.amazonaws.com/v1alpha1
      kind: ENIConfig
      metadata: {name: pods}
      spec: {subnet: subnet-pods, securityGroups: [sg-b]}
  - apply: {apiVersion: crd.k8s.amazonaws.com/v1alpha1, kind: ENIConfig, metadata: {name: plain}, spec: {subnet: subnet-pods}}
  - settle
  - patch: {kind: CNINode, with: {spec: {features: [{name: SecurityGroupsForPods}, {name: CustomNetworking, value: pods}]}}}
  - settle
  - fault: {call: "kube:GetCNINode", effect: error, for: 1m}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c, resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}}], nodeName: n-1}
  - settle
  - expect: {kind: NetworkInterface, where: {type: branch, subnet: subnet-pods}, count: 1}
