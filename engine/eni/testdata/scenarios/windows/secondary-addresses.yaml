apiVersion: towtank/v1
kind: Scenario
name: "E20: secondary addresses are offered, requested, and given with the subnet's mask"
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
      data: {enable-windows-ipam: 'true'}
  - settle
  - expect: {kind: Node, where: {status: {capacity: {vpc.amazonaws.com/PrivateIPv4Address: "9"}}}}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c}], nodeSelector: {kubernetes.io/os: windows}}
  - expect:
      kind: Pod
      name: a
      where:
        spec:
          containers:
            - resources:
                requests: {vpc.amazonaws.com/PrivateIPv4Address: "1"}
                limits: {vpc.amazonaws.com/PrivateIPv4Address: "1"}
      count: 1
  - expect:
      kind: Pod
      name: a
      where: {metadata: {annotations: {vpc.amazonaws.com/PrivateIPv4Address: 10.0.0.5/18}}}
      within: 1s
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 4, prefixes: 0}, count: 1}
  - expect: {kind: Call, where: {operation: CreateNetworkInterface}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "E20: secondary addresses stop at the node's limit, and the surplus goes back"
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
      data: {enable-windows-ipam: 'true'}
  - settle
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: d}
      spec:
        replicas: 9
        selector: {matchLabels: {app: d}}
        template:
          metadata: {labels: {app: d}}
          spec: {nodeSelector: {kubernetes.io/os: windows}, containers: [{name: c, image: c}]}
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 9, prefixes: 0}, count: 1}
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: d}
      spec:
        replicas: 1
        selector: {matchLabels: {app: d}}
        template:
          metadata: {labels: {app: d}}
          spec: {nodeSelector: {kubernetes.io/os: windows}, containers: [{name: c, image: c}]}
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 4, prefixes: 0}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E20: secondary addresses follow the targets"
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
      data: {enable-windows-ipam: 'true', windows-warm-ip-target: '2', windows-minimum-ip-target: '5'}
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 5, prefixes: 0}, count: 1}
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: d}
      spec:
        replicas: 4
        selector: {matchLabels: {app: d}}
        template:
          metadata: {labels: {app: d}}
          spec: {nodeSelector: {kubernetes.io/os: windows}, containers: [{name: c, image: c}]}
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 6, prefixes: 0}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E20: secondary addresses of which the bare key wins"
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
      data: {enable-windows-ipam: 'true', warm-ip-target: '4', windows-warm-ip-target: '2'}
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 4, prefixes: 0}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E20: secondary addresses keep one warm for a target of 0"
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
      data: {enable-windows-ipam: 'true', warm-ip-target: '0'}
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 1, prefixes: 0}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E20: secondary addresses cool down for 30 s, and a pod that waits for that is told"
settings: {enable-windows-prefix-delegation: true}
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, os: windows, instanceType: m6g.medium}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: amazon-vpc-cni, namespace: kube-system}
      data: {enable-windows-ipam: 'true'}
  - settle
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c}], nodeSelector: {kubernetes.io/os: windows}}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: b}
      spec: {containers: [{name: c, image: c}], nodeSelector: {kubernetes.io/os: windows}}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: c}
      spec: {containers: [{name: c, image: c}], nodeSelector: {kubernetes.io/os: windows}}
  - settle
  - delete: {kind: Pod, name: a}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: d}
      spec: {containers: [{name: c, image: c}], nodeSelector: {kubernetes.io/os: windows}}
  - expect: {kind: Pod, name: d, where: {metadata: {annotations: {vpc.amazonaws.com/PrivateIPv4Address: null}}}, for: 29s}
  - expect: {kind: Event, where: {type: Warning, reason: ResourceAllocationFailed, object: Pod/d}, within: 1m}
  - expect: {kind: Pod, name: d, where: {status: {phase: Running}}, within: 4s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E20: secondary addresses are rebuilt after a restart, with no write"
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
      data: {enable-windows-ipam: 'true'}
  - settle
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: d}
      spec:
        replicas: 2
        selector: {matchLabels: {app: d}}
        template:
          metadata: {labels: {app: d}}
          spec: {nodeSelector: {kubernetes.io/os: windows}, containers: [{name: c, image: c}]}
  - settle
  - mark
  - controller: crash
  - wait: 10m
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "E20: secondary addresses serve a pod at once after a restart"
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
      data: {enable-windows-ipam: 'true'}
  - settle
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c}], nodeSelector: {kubernetes.io/os: windows}}
  - settle
  - controller: crash
  - wait: 6s
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: b}
      spec: {containers: [{name: c, image: c}], nodeSelector: {kubernetes.io/os: windows}}
  - expect:
      kind: Pod
      name: b
      where: {metadata: {annotations: {vpc.amazonaws.com/PrivateIPv4Address: 10.0.0.9/18}}}
      within: 1s
---
apiVersion: towtank/v1
kind: Scenario
name: "E20: secondary addresses are read again after a lost reply, and not assigned twice"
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
      data: {enable-windows-ipam: 'true'}
  - settle
  - mark
  - fault: {call: "ec2:AssignPrivateIpAddresses", effect: lostReply, times: 1}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c}], nodeSelector: {kubernetes.io/os: windows}}
  - wait: 10m
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 4, prefixes: 0}, count: 1}
  - expect: {kind: Call, where: {operation: AssignPrivateIpAddresses}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E20: secondary addresses go to a pod even if the subnet has too few for the target"
steps:
  - apply:
      - {kind: Subnet, name: subnet-a, cidr: 10.0.0.0/28}
      - {kind: NodeGroup, name: n, count: 1, os: windows, instanceType: m5.xlarge}
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: amazon-vpc-cni, namespace: kube-system}
      data: {enable-windows-ipam: 'true', warm-ip-target: '12'}
  - expect: {kind: Event, where: {type: Warning, reason: AddressPoolFailed, object: Node/n-1}, within: 1m}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c}], nodeSelector: {kubernetes.io/os: windows}}
  - expect:
      kind: Pod
      name: a
      where: {metadata: {annotations: {vpc.amazonaws.com/PrivateIPv4Address: 10.0.0.5/28}}}
      within: 3m
---
apiVersion: towtank/v1
kind: Scenario
name: "E20: secondary addresses go to no pod once a read has shown the instance ended"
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
      data: {enable-windows-ipam: 'true'}
  - settle
  - fault: {call: "kube:PatchPod", effect: error, for: 1m}
  - fault: {call: "ec2:AssignPrivateIpAddresses", effect: error, code: UnauthorizedOperation}
  - fault: {call: "ec2:DescribeInstances", effect: delay, by: 8s}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c}], nodeSelector: {kubernetes.io/os: windows}}
  - wait: 1s
  - delete: {kind: Instance}
  - wait: 2m
  - expect: {kind: Node, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "E20: secondary addresses are left alone while the older controller exists"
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
      data: {enable-windows-ipam: 'true'}
  - settle
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: vpc-resource-controller, namespace: kube-system}
      spec:
        replicas: 0
        selector: {matchLabels: {a: b}}
        template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - mark
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: amazon-vpc-cni, namespace: kube-system}
      data: {enable-windows-ipam: 'true', warm-ip-target: '1'}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c}], nodeSelector: {kubernetes.io/os: windows}}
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
  - wait: 10m
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
  - delete: {kind: Deployment}
  - settle
  - expect: {kind: NetworkInterface, where: {node: n-1, secondaryAddresses: 1, prefixes: 0}, count: 1}
