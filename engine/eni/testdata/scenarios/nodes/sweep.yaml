apiVersion: towtank/v1
kind: Scenario
name: "E19: the sweep deletes the CNI's interface after 5 min"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {kind: NetworkInterface, name: eni-stray, tags: {"eks:eni:owner": amazon-vpc-cni, cluster.k8s.amazonaws.com/name: sim}}
  - expect: {kind: NetworkInterface, name: eni-stray, count: 1, for: 299s}
  - expect: {kind: NetworkInterface, name: eni-stray, count: 0, within: 130s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E19: the sweep and ours"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply:
      kind: NetworkInterface
      name: eni-stray
      tags: {"eks:eni:owner": eks-vpc-resource-controller, kubernetes.io/cluster/sim: owned}
  - expect: {kind: NetworkInterface, name: eni-stray, count: 1, for: 299s}
  - expect: {kind: NetworkInterface, name: eni-stray, count: 0, within: 130s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E19: the sweep begins again when it has been in use"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {kind: NetworkInterface, name: eni-stray, tags: {"eks:eni:owner": amazon-vpc-cni, cluster.k8s.amazonaws.com/name: sim}}
  - wait: 4m
  - patch: {kind: NetworkInterface, name: eni-stray, with: {status: in-use}}
  - wait: 3m
  - patch: {kind: NetworkInterface, name: eni-stray, with: {status: available}}
  - controller: crash
  - expect: {kind: NetworkInterface, name: eni-stray, count: 1, for: 299s}
  - expect: {kind: NetworkInterface, name: eni-stray, count: 0, within: 130s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E19: the sweep does not begin again after a failed deletion"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {kind: NetworkInterface, name: eni-stray, tags: {"eks:eni:owner": amazon-vpc-cni, cluster.k8s.amazonaws.com/name: sim}}
  - fault: {call: "ec2:DeleteNetworkInterface", effect: error}
  - wait: 20m
  - heal
  - expect: {kind: NetworkInterface, name: eni-stray, count: 0, within: 130s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E19: the sweep goes on without its record"
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - fault: {call: "kube:*ConfigMap", effect: error, code: Forbidden}
  - apply: {kind: NetworkInterface, name: eni-stray, tags: {"eks:eni:owner": amazon-vpc-cni, cluster.k8s.amazonaws.com/name: sim}}
  - expect: {kind: NetworkInterface, name: eni-stray, count: 1, for: 299s}
  - expect: {kind: NetworkInterface, name: eni-stray, count: 0, within: 5m}
---
apiVersion: towtank/v1
kind: Scenario
name: "E19: the sweep alone touches no node, and still spares what is not the cluster's"
settings: {controllers: eni, disable-controller: true}
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: {kind: NetworkInterface, name: eni-stray, tags: {"eks:eni:owner": amazon-vpc-cni, cluster.k8s.amazonaws.com/name: sim}}
  - apply: {kind: NetworkInterface, name: eni-unmarked, tags: {"eks:eni:owner": amazon-vpc-cni}}
  - apply: {kind: NetworkInterface, name: eni-unowned, tags: {cluster.k8s.amazonaws.com/name: sim}}
  - apply:
      kind: NetworkInterface
      name: eni-other
      tags: {"eks:eni:owner": amazon-vpc-cni, cluster.k8s.amazonaws.com/name: other}
  - apply:
      kind: NetworkInterface
      name: eni-both
      tags: {"eks:eni:owner": amazon-vpc-cni, cluster.k8s.amazonaws.com/name: sim, kubernetes.io/cluster/other: owned}
  - wait: 1h
  - expect: {kind: Call, where: {operation: DeleteNetworkInterface}, count: 1}
  - expect: {kind: NetworkInterface, where: {status: available}, count: 4}
  - expect: {kind: CNINode, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "E19: the sweep spares a branch that a live pod names"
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
  - patch: {kind: NetworkInterface, where: {pod: a}, with: {status: available}}
  - expect: {kind: NetworkInterface, where: {pod: a}, count: 1, for: 30m}
---
apiVersion: towtank/v1
kind: Scenario
name: "E19: the sweep in a dry run deletes nothing"
settings: {dry-run: true}
steps:
  - apply: [{kind: NodeGroup, name: n, count: 1}, {kind: SecurityGroup, name: sg-a}, {kind: SecurityGroup, name: sg-b}]
  - settle
  - apply: {kind: NetworkInterface, name: eni-stray, tags: {"eks:eni:owner": amazon-vpc-cni, cluster.k8s.amazonaws.com/name: sim}}
  - expect: {kind: NetworkInterface, name: eni-stray, for: 30m}
