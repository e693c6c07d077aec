# The CNI lists its features once, when it starts. The controller dies just after it has let the
# CNINode go, and must still bring them back.
apiVersion: towtank/v1
kind: Scenario
name: missing-cninode
description: A node whose CNINode is deleted or unreadable stays managed, and its pods keep their branches.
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
  - mark
  - fault: {call: "kube:PatchCNINode", effect: crashAfter, times: 1}
  - delete: {kind: CNINode}
  - expect: {kind: CNINode, count: 0, within: 5s}
  - fault: {call: "kube:GetCNINode", effect: error, for: 3m}
  - expect: {kind: NetworkInterface, labels: {app: web}, where: {type: branch}, count: 2, for: 3m}
  - expect: {kind: CNINode, where: {spec: {features: [{name: SecurityGroupsForPods}]}}, within: 2m}
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
  - scale: {name: web, replicas: 3}
  - expect: {kind: NetworkInterface, labels: {app: web}, where: {type: branch}, count: 3, within: 5s}
