apiVersion: towtank/v1
kind: Scenario
name: reading instances gives a node its trunk while another zone is disrupted
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {kind: AvailabilityZone, name: us-west-2b, disrupted: true}
  - patch: {kind: NodeGroup, with: {trunk: true}}
  - expect: {kind: NetworkInterface, where: {type: trunk, status: in-use}, within: 30s}
---
apiVersion: towtank/v1
kind: Scenario
name: reading instances fails only for the nodes of a disrupted zone, though they are read together
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - patch: {kind: NodeGroup, with: {count: 3}}
  - settle
  - apply: {kind: AvailabilityZone, name: us-west-2b, disrupted: true}
  - controller: crash
  - wait: 10m
  - expect: {kind: Event, where: {type: Warning, reason: InterfaceCheckFailed, object: Node/n-2}, within: 1m}
  - expect: {kind: Event, where: {type: Warning, object: Node/n-1}, count: 0}
  - expect: {kind: Event, where: {type: Warning, object: Node/n-3}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: reading instances finds one that AWS manages
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true, managed: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - expect: {kind: NetworkInterface, where: {type: trunk, status: in-use}, count: 1}
