apiVersion: towtank/v1
kind: Scenario
name: a scenario cannot change a type under its instances
x-spec:
  lastStepFails: before its NodeGroup
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {kind: InstanceType, name: m5.large, addresses: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: a scenario cannot replace an instance with one that exists
x-spec:
  lastStepFails: exists already
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {kind: Instance, name: n-1, replaces: n-1}
---
apiVersion: towtank/v1
kind: Scenario
name: a scenario cannot give an interface a VLAN id and no trunk
x-spec:
  lastStepFails: or trunk and vlan
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {kind: NetworkInterface, name: a, vlan: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: a scenario cannot attach an available interface
x-spec:
  lastStepFails: leave out one
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {kind: NetworkInterface, name: a, instance: n-1, status: available}
---
apiVersion: towtank/v1
kind: Scenario
name: a scenario cannot delete a group that is in use
x-spec:
  lastStepFails: is in use by interface
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - delete: {kind: SecurityGroup, name: sg-nodes}
