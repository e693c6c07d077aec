# To a new process whose pod cache is behind, the branches of newer pods look unowned. It asks the
# API server before it starts any cool-down.
apiVersion: towtank/v1
kind: Scenario
name: incomplete-pod-cache
description: A controller that starts with old pods in its cache takes no live pod's branch.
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
        replicas: 1
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers:
              - name: web
                image: web:1
                resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}
  - settle
  - fault: {watch: Pod, effect: rewind, for: 10m}
  - scale: {name: web, replicas: 4}
  - expect: {kind: NetworkInterface, labels: {app: web}, where: {type: branch}, count: 4, within: 30s}
  - mark
  - controller: crash
  - expect: {kind: NetworkInterface, labels: {app: web}, where: {type: branch}, count: 4, for: 12m}
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
