apiVersion: towtank/v1
kind: Scenario
name: a dry run asks about each waiting pod only every 2 min
settings: {dry-run: true}
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, instanceType: m5.2xlarge, labels: {vpc.amazonaws.com/has-trunk-attached: x}}
      - {kind: NetworkInterface, name: eni-trunk, type: trunk, instance: n-1}
  - apply:
      kind: Repeat
      count: 30
      items:
        - apiVersion: v1
          kind: Pod
          metadata: {name: p-%n}
          spec: {containers: [{name: c, image: c, resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}}], nodeName: n-1}
  - wait: 1m
  - mark
  - wait: 10m
  - expect: {kind: Call, where: {operation: GetPod}, count: {min: 120, max: 180}}
---
apiVersion: towtank/v1
kind: Scenario
name: a dry run logs the first step of each change
settings: {dry-run: true}
x-spec:
  traceCounts:
    "dry run: would create trunk": 1
    "dry run: would assign addresses": 1
    "dry run: would delete interface": 1
    "dry run: would patch status": 1
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, labels: {vpc.amazonaws.com/has-trunk-attached: x}}
      - {kind: NodeGroup, name: w, count: 1, os: windows}
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: amazon-vpc-cni, namespace: kube-system}
      data: {enable-windows-ipam: 'true'}
  - apply: {kind: NetworkInterface, name: eni-stray, tags: {"eks:eni:owner": amazon-vpc-cni, cluster.k8s.amazonaws.com/name: sim}}
  - wait: 1h
