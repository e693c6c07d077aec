apiVersion: towtank/v1
kind: Scenario
name: "E21: prefixes offer 16 times as much, and are given as /32"
settings: {enable-windows-prefix-delegation: true}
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
      data: {enable-windows-ipam: 'true', enable-windows-prefix-delegation: 'true'}
  - settle
  - expect: {kind: Node, where: {status: {capacity: {vpc.amazonaws.com/PrivateIPv4Address: "144"}}}}
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 0, prefixes: 1}, count: 1}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c}], nodeSelector: {kubernetes.io/os: windows}}
  - expect:
      kind: Pod
      name: a
      where: {metadata: {annotations: {vpc.amazonaws.com/PrivateIPv4Address: 10.0.0.16/32}}}
      within: 1s
---
apiVersion: towtank/v1
kind: Scenario
name: "E21: prefixes need the flag"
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
      data: {enable-windows-ipam: 'true', enable-windows-prefix-delegation: 'true'}
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 3, prefixes: 0}, count: 1}
  - expect: {kind: Event, where: {type: Warning, reason: InvalidSetting, object: ConfigMap/amazon-vpc-cni}, within: 1m}
---
apiVersion: towtank/v1
kind: Scenario
name: "E21: prefixes need Nitro"
settings: {enable-windows-prefix-delegation: true}
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, os: windows, instanceType: m4.large}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: amazon-vpc-cni, namespace: kube-system}
      data: {enable-windows-ipam: 'true', enable-windows-prefix-delegation: 'true'}
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 3, prefixes: 0}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E21: prefixes or metal"
settings: {enable-windows-prefix-delegation: true}
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, os: windows, instanceType: m5.metal}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: amazon-vpc-cni, namespace: kube-system}
      data: {enable-windows-ipam: 'true', enable-windows-prefix-delegation: 'true'}
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 0, prefixes: 1}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E21: prefixes keep one address warm"
settings: {enable-windows-prefix-delegation: true}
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
      data: {enable-windows-ipam: 'true', enable-windows-prefix-delegation: 'true'}
  - settle
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: d}
      spec:
        replicas: 15
        selector: {matchLabels: {app: d}}
        template:
          metadata: {labels: {app: d}}
          spec: {nodeSelector: {kubernetes.io/os: windows}, containers: [{name: c, image: c}]}
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 0, prefixes: 1}, count: 1}
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: d}
      spec:
        replicas: 16
        selector: {matchLabels: {app: d}}
        template:
          metadata: {labels: {app: d}}
          spec: {nodeSelector: {kubernetes.io/os: windows}, containers: [{name: c, image: c}]}
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 0, prefixes: 2}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E21: prefixes follow the minimum"
settings: {enable-windows-prefix-delegation: true}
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
      data: {enable-windows-ipam: 'true', enable-windows-prefix-delegation: 'true', minimum-ip-target: '33'}
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 0, prefixes: 3}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E21: prefixes keep whole ones warm"
settings: {enable-windows-prefix-delegation: true}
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
      data: {enable-windows-ipam: 'true', enable-windows-prefix-delegation: 'true', warm-prefix-target: '2'}
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 0, prefixes: 2}, count: 1}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c}], nodeSelector: {kubernetes.io/os: windows}}
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 0, prefixes: 3}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E21: prefixes unless an address target is set"
settings: {enable-windows-prefix-delegation: true}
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
      data: {enable-windows-ipam: 'true', enable-windows-prefix-delegation: 'true', warm-prefix-target: '2', warm-ip-target: '1'}
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 0, prefixes: 1}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E21: prefixes are filled from the fullest, and released only when empty"
settings: {enable-windows-prefix-delegation: true}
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
      data: {enable-windows-ipam: 'true', enable-windows-prefix-delegation: 'true'}
  - settle
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: d}
      spec:
        replicas: 16
        selector: {matchLabels: {app: d}}
        template:
          metadata: {labels: {app: d}}
          spec: {nodeSelector: {kubernetes.io/os: windows}, containers: [{name: c, image: c}]}
  - settle
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c}], nodeSelector: {kubernetes.io/os: windows}}
  - settle
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: d}
      spec:
        replicas: 0
        selector: {matchLabels: {app: d}}
        template:
          metadata: {labels: {app: d}}
          spec: {nodeSelector: {kubernetes.io/os: windows}, containers: [{name: c, image: c}]}
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 0, prefixes: 1}, count: 1}
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: amazon-vpc-cni, namespace: kube-system}
      data: {enable-windows-ipam: 'true', enable-windows-prefix-delegation: 'true', minimum-ip-target: '17'}
  - settle
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: b}
      spec: {containers: [{name: c, image: c}], nodeSelector: {kubernetes.io/os: windows}}
  - expect:
      kind: Pod
      name: b
      where: {metadata: {annotations: {vpc.amazonaws.com/PrivateIPv4Address: 10.0.0.33/32}}}
      within: 1s
---
apiVersion: towtank/v1
kind: Scenario
name: "E21: prefixes drain after a switch back, and pods keep their addresses"
settings: {enable-windows-prefix-delegation: true}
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
      data: {enable-windows-ipam: 'true', enable-windows-prefix-delegation: 'true'}
  - settle
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c}], nodeSelector: {kubernetes.io/os: windows}}
  - settle
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: amazon-vpc-cni, namespace: kube-system}
      data: {enable-windows-ipam: 'true'}
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 3, prefixes: 1}, count: 1}
  - expect: {kind: Node, where: {status: {capacity: {vpc.amazonaws.com/PrivateIPv4Address: "9"}}}}
  - delete: {kind: Pod}
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 3, prefixes: 0}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E21: prefixes that the subnet lacks are reported by their code"
settings: {enable-windows-prefix-delegation: true}
steps:
  - apply: [{kind: Subnet, name: subnet-a, cidr: 10.0.0.0/27}, {kind: NodeGroup, name: n, count: 1, os: windows}]
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: amazon-vpc-cni, namespace: kube-system}
      data: {enable-windows-ipam: 'true', enable-windows-prefix-delegation: 'true'}
  - expect: {kind: Event, where: {type: Warning, reason: InsufficientCidrBlocks, object: Node/n-1}, within: 1m}
