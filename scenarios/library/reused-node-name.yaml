# The Node is replaced faster than any timer. Whatever is keyed by its name alone would take the
# new instance for the old one.
apiVersion: towtank/v1
kind: Scenario
name: reused-node-name
description: A new instance under an old node's name gets its own trunk, and only the old one's branches go.
steps:
  - apply:
      - {kind: NodeGroup, name: pool, count: 1, trunk: true}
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
        replicas: 2
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers:
              - name: web
                image: web:1
                resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}
  - settle
  - apply: {kind: Instance, name: i-successor, replaces: pool-1}
  - expect: {kind: NetworkInterface, where: {type: trunk, instance: i-successor, status: in-use}, within: 30s}
  - expect: {kind: NetworkInterface, where: {tags: {node.k8s.amazonaws.com/instance_id: pool-1}}, count: 0}
  - settle
  - expect: {kind: NetworkInterface, labels: {app: web}, where: {type: branch, tags: {node.k8s.amazonaws.com/instance_id: i-successor}}, count: 2, for: 20m}
