apiVersion: towtank/v1
kind: Scenario
description: An ended node's branches go at once, and a stray interface after its five minutes.
steps:
  - apply:
      - {kind: NodeGroup, name: pool, count: 2, trunk: true}
      - {kind: SecurityGroup, name: sg-db}
      - apiVersion: vpcresources.k8s.aws/v1beta1
        kind: SecurityGroupPolicy
        metadata: {name: db}
        spec: {podSelector: {matchLabels: {app: web}}, securityGroups: {groupIds: [sg-db]}}
  - settle
  - apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 4
          selector: {matchLabels: {app: web}}
          template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1"}]}}
  - settle
  - apply:
      - kind: NetworkInterface
        name: eni-stray
        tags: {"eks:eni:owner": amazon-vpc-cni, cluster.k8s.amazonaws.com/name: sim, node.k8s.amazonaws.com/instance_id: i-long-gone}
      - {kind: NetworkInterface, name: eni-unrelated}
      - {kind: NodeGroup, name: pool, count: 1}
  - expect: {kind: CNINode, name: pool-2, count: 0, within: 1m}
  - expect: {kind: NetworkInterface, where: {type: branch, status: available}, count: 0}
  - controller: crash
  - expect: {kind: NetworkInterface, name: eni-stray, count: 1, for: 4m}
  - expect: {kind: NetworkInterface, name: eni-stray, count: 0, within: 6m}
  - expect: {kind: NetworkInterface, name: eni-unrelated, count: 1}
  - expect: {kind: NetworkInterface, labels: {app: web}, where: {type: branch}, count: 4}
