# The machine is off, so the pod stays terminating. It can no longer be annotated, and must not
# keep what was set aside for it.
apiVersion: towtank/v1
kind: Scenario
name: lingering-pod
description: A branch that was made for a pod goes if the pod is deleted first, however long that lingers.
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
        replicas: 0
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers:
              - name: web
                image: web:1
                resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}
  - settle
  - patch: {kind: Instance, name: pool-1, with: {state: stopped}}
  - fault: {call: "ec2:AssociateTrunkInterface", effect: error, code: UnauthorizedOperation}
  - scale: {name: web, replicas: 1}
  - expect: {kind: NetworkInterface, where: {description: aws-k8s-branch-eni}, count: 1, within: 5s}
  - scale: {name: web, replicas: 0}
  - expect: {kind: NetworkInterface, where: {description: aws-k8s-branch-eni}, count: 0, within: 10s}
  - expect: {kind: Pod, count: 1}
