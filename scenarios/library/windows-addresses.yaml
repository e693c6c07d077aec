# The pool keeps three addresses free. After the switch, the free ones go at once and the others
# as their pods end.
apiVersion: towtank/v1
kind: Scenario
name: windows-addresses
description: Windows pods get addresses from a warm pool, and keep them when the pool turns to prefixes.
settings: {enable-windows-prefix-delegation: true}
steps:
  - apply:
      - {kind: NodeGroup, name: pool, count: 1, os: windows}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: amazon-vpc-cni, namespace: kube-system}
        data: {enable-windows-ipam: "true"}
  - settle
  - expect: {kind: NetworkInterface, where: {node: pool-1, secondaryAddresses: 3, prefixes: 0}}
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        replicas: 2
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            nodeSelector: {kubernetes.io/os: windows}
            containers:
              - name: web
                image: web:1
                resources: {limits: {vpc.amazonaws.com/PrivateIPv4Address: 1}}
  - settle
  - expect: {kind: NetworkInterface, where: {node: pool-1, secondaryAddresses: 5, prefixes: 0}}
  - patch: {kind: ConfigMap, name: amazon-vpc-cni, with: {data: {enable-windows-prefix-delegation: "true"}}}
  - settle
  - expect: {kind: NetworkInterface, where: {node: pool-1, secondaryAddresses: 2, prefixes: 1}}
  - expect: {kind: Pod, where: {status: {phase: Running}}, count: 2}
  - rollout: {name: web}
  - settle
  - expect: {kind: NetworkInterface, where: {node: pool-1, secondaryAddresses: 0, prefixes: 1}}
