apiVersion: towtank/v1
kind: Scenario
name: "E16: the branches of an instance that the cluster has no record of go, and its trunk stays"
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
  - controller: stop
  - patch: {kind: CNINode, with: {metadata: {finalizers: null}}}
  - delete: {kind: Node}
  - wait: 5s
  - controller: start
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 0, within: 16m}
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E16: the branches of an instance that the cluster has no record of wait out a long cool-down"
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
      kind: ConfigMap
      metadata: {name: amazon-vpc-cni, namespace: kube-system}
      data: {branch-eni-cooldown: '1200'}
  - controller: stop
  - patch: {kind: CNINode, with: {metadata: {finalizers: null}}}
  - delete: {kind: Node}
  - wait: 5s
  - controller: start
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 2, for: 20m}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 0, within: 11m}
---
apiVersion: towtank/v1
kind: Scenario
name: "E16: the branches of an instance that the cluster has no record of stay while a pod has them"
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
  - patch: {kind: Pod, name: a, with: {metadata: {finalizers: [example.com/x]}}}
  - controller: stop
  - patch: {kind: CNINode, with: {metadata: {finalizers: null}}}
  - delete: {kind: Node}
  - wait: 5s
  - controller: start
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 1, within: 16m}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 1, for: 30m}
---
apiVersion: towtank/v1
kind: Scenario
name: "E16: the branches of an instance that the cluster has no record of stay while pods cannot be listed"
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
  - controller: stop
  - patch: {kind: CNINode, with: {metadata: {finalizers: null}}}
  - delete: {kind: Node}
  - wait: 5s
  - controller: start
  - fault: {call: "kube:ListPod", effect: error, for: 30m}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 2, for: 30m}
---
apiVersion: towtank/v1
kind: Scenario
name: "E16: the branches of an instance that the cluster has no record of stay if another cluster of the same name made them, or upstream did"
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
  - patch: {kind: NetworkInterface, where: {pod: a}, with: {tags: {towtank/cluster-uid: another}}}
  - patch: {kind: NetworkInterface, where: {pod: b}, with: {tags: {towtank/cluster-uid: null}}}
  - controller: stop
  - patch: {kind: CNINode, with: {metadata: {finalizers: null}}}
  - delete: {kind: Node}
  - wait: 5s
  - controller: start
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 2, for: 1h}
---
apiVersion: towtank/v1
kind: Scenario
name: "E16: the branches of an instance that the cluster has no record of stay if they are another cluster's too"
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
  - patch: {kind: NetworkInterface, where: {pod: a}, with: {tags: {kubernetes.io/cluster/other: owned}}}
  - controller: stop
  - patch: {kind: CNINode, with: {metadata: {finalizers: null}}}
  - delete: {kind: Node}
  - wait: 5s
  - controller: start
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 1, within: 16m}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 1, for: 30m}
