# A terminated instance leaves its branches, and whatever its CNI had detached. One more interface
# comes free just after the clean-up. The sweep records when it first saw that, so restarts do not
# begin its five minutes again.
apiVersion: towtank/v1
kind: Scenario
name: ended-node
description: What an ended node leaves is deleted, even if it comes free late and the controller keeps restarting.
steps:
  - apply:
      - {kind: NodeGroup, name: pool, count: 2, trunk: true}
      - {kind: SecurityGroup, name: sg-db}
      - apiVersion: vpcresources.k8s.aws/v1beta1
        kind: SecurityGroupPolicy
        metadata: {name: db}
        spec:
          podSelector: {matchLabels: {app: web}}
          securityGroups: {groupIds: [sg-db]}
  - settle
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        replicas: 4
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers:
              - name: web
                image: web:1
                resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}
  - settle
  - apply:
      - kind: NetworkInterface
        name: eni-detached
        tags:
          eks:eni:owner: amazon-vpc-cni
          cluster.k8s.amazonaws.com/name: sim
          node.k8s.amazonaws.com/instance_id: pool-2
      - kind: NetworkInterface
        name: eni-late
        status: in-use
        tags:
          eks:eni:owner: amazon-vpc-cni
          cluster.k8s.amazonaws.com/name: sim
          node.k8s.amazonaws.com/instance_id: pool-2
      - kind: NetworkInterface
        name: eni-neighbour
        tags:
          eks:eni:owner: amazon-vpc-cni
          cluster.k8s.amazonaws.com/name: another
          node.k8s.amazonaws.com/instance_id: pool-2
      - {kind: NetworkInterface, name: eni-unrelated}
      - {kind: NodeGroup, name: pool, count: 1}
  - expect: {kind: CNINode, name: pool-2, count: 0, within: 1m}
  - expect: {kind: NetworkInterface, name: eni-detached, count: 0}
  - expect: {kind: NetworkInterface, where: {type: branch, status: available}, count: 0}
  - settle
  - patch: {kind: NetworkInterface, name: eni-late, with: {status: available}}
  - wait: 3m
  - controller: crash
  - wait: 3m
  - controller: crash
  - expect: {kind: NetworkInterface, name: eni-late, count: 0, within: 2m}
  - expect: {kind: NetworkInterface, where: {status: available}, count: 2, for: 30m}
  - expect: {kind: NetworkInterface, labels: {app: web}, where: {type: branch}, count: 4}
