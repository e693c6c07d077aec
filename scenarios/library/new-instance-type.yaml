# No API tells how many branches a type takes, so that comes from a table, which ages. Addresses
# per interface come from EC2.
apiVersion: towtank/v1
kind: Scenario
name: new-instance-type
description: An instance type that the table lacks is reported, unless a flag adds it; Windows needs no table.
settings: {branch-limits: {m99.large: 12}}
steps:
  - apply:
      - {kind: InstanceType, name: m99.large, branches: 12, addresses: 20}
      - {kind: InstanceType, name: c99.large, branches: 12}
      - {kind: NodeGroup, name: added, count: 1, instanceType: m99.large, trunk: true}
      - {kind: NodeGroup, name: unknown, count: 1, instanceType: c99.large, trunk: true}
      - {kind: NodeGroup, name: windows, count: 1, instanceType: m99.large, os: windows}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: amazon-vpc-cni, namespace: kube-system}
        data: {enable-windows-ipam: "true"}
  - settle
  - expect: {kind: Event, where: {type: Warning, reason: Unsupported, object: Node/unknown-1}, count: 1}
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 1}
  - expect: {kind: Node, name: added-1, where: {status: {capacity: {vpc.amazonaws.com/pod-eni: "12"}}}}
  - expect: {kind: Node, name: windows-1, where: {status: {capacity: {vpc.amazonaws.com/PrivateIPv4Address: "19"}}}}
