# The scheduler sees room as soon as a pod has ended, but its branch keeps the slot, the VLAN id
# and the address for another minute.
apiVersion: towtank/v1
kind: Scenario
name: full-node
description: On a full node, a new pod says why it waits, and starts once a branch has cooled down.
steps:
  - apply:
      - {kind: NodeGroup, name: pool, count: 1, instanceType: m6g.medium, trunk: true}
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
  - mark
  - delete: {kind: Pod}
  - expect: {kind: Event, where: {type: Warning, reason: BranchAllocationFailed}, count: {min: 4}, within: 2s}
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0, for: 57s}
  - expect: {kind: NetworkInterface, labels: {app: web}, where: {type: branch}, count: 4, within: 10s}
  - expect: {kind: NetworkInterface, where: {type: branch, vlan: {min: 1, max: 4}}, count: 4}
