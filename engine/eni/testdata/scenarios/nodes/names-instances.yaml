apiVersion: towtank/v1
kind: Scenario
name: "E3, E16: names and instances a second Node of one instance takes nothing from it, and is reported"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - mark
  - apply:
      apiVersion: v1
      kind: Node
      metadata: {name: stale, labels: {kubernetes.io/os: linux, vpc.amazonaws.com/has-trunk-attached: x}}
      spec: {providerID: 'aws:///z/n-1', unschedulable: true}
  - expect: {kind: Event, where: {type: Warning, reason: DuplicateInstance, object: Node/stale}, within: 1m}
  - wait: 10m
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: c}, spec: {containers: [{name: c, image: c}]}}
  - expect: {kind: NetworkInterface, where: {pod: c}, count: 1, within: 5s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E3, E16: names and instances nor does its deletion"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - mark
  - apply:
      apiVersion: v1
      kind: Node
      metadata: {name: stale, labels: {kubernetes.io/os: linux}}
      spec: {providerID: 'aws:///z/n-1', unschedulable: true}
  - wait: 10s
  - delete: {kind: Node, name: stale}
  - settle
  - wait: 10m
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "E3, E16: names and instances a new instance is served while the old one's branches cannot be deleted, and those go even after a restart"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - mark
  - fault: {call: "ec2:DeleteNetworkInterface", effect: error, code: UnauthorizedOperation}
  - apply: {kind: Instance, name: i-next, replaces: n-1}
  - expect: {kind: NetworkInterface, where: {type: trunk, instance: i-next, status: in-use}, count: 1, within: 30s}
  - controller: crash
  - heal
  - expect: {kind: NetworkInterface, where: {tags: {node.k8s.amazonaws.com/instance_id: n-1}}, count: 0, within: 10s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E3, E16: names and instances a new instance keeps the features that its CNI found listed already"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - controller: stop
  - apply: {kind: Instance, name: i-next, replaces: n-1}
  - wait: 1m
  - controller: start
  - expect: {kind: NetworkInterface, where: {type: trunk, instance: i-next}, count: 1, within: 30s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E3, E16: names and instances an id that a scenario uses again loses its old branches after their cool-down"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - mark
  - apply: {kind: NodeGroup, name: n, count: 0}
  - wait: 10s
  - apply: {kind: NodeGroup, name: n, count: 1}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 0, within: 90s}
