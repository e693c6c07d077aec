# A new leader must learn every node's branches. Reading them one node at a time, in any order,
# would keep a new pod waiting behind all of them. Here EC2 answers only one read a second.
apiVersion: towtank/v1
kind: Scenario
name: leader-change
description: After a restart a waiting pod is served first, and the other nodes are read in batches.
steps:
  - apply:
      - {kind: NodeGroup, name: pool, count: 20, trunk: true}
      - {kind: SecurityGroup, name: sg-db}
      - apiVersion: vpcresources.k8s.aws/v1beta1
        kind: SecurityGroupPolicy
        metadata: {name: db}
        spec:
          podSelector: {matchLabels: {app: web}}
          securityGroups: {groupIds: [sg-db]}
  - settle
  - controller: stop
  - apply: {kind: RateLimit, name: ec2-describe, burst: 4, perSecond: 1}
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        replicas: 1
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers:
              - name: web
                image: web:1
                resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}
  - wait: 1m
  - mark
  - controller: start
  - expect: {kind: NetworkInterface, labels: {app: web}, where: {type: branch}, count: 1, within: 3s}
  - expect: {kind: Event, where: {reason: NodeTrunkInitiated}, count: 20, within: 5s}
  - expect: {kind: Call, where: {operation: DescribeInstances}, count: {max: 3}}
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 3}
