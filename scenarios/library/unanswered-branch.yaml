# A retry with the same token would return the branch. Here the policy changes meanwhile, so the
# retry is another request, and is refused. Only a read can tell that the pod has its branch
# already.
apiVersion: towtank/v1
kind: Scenario
name: unanswered-branch
description: A branch whose creation got no reply is found and used, even if no second try can succeed.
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
  - wait: 10m
  - fault: {call: "ec2:CreateNetworkInterface", effect: lostReply, times: 1}
  - scale: {name: web, replicas: 2}
  - wait: 20s
  - patch: {kind: SecurityGroupPolicy, with: {spec: {securityGroups: {groupIds: [sg-missing]}}}}
  - expect: {kind: NetworkInterface, labels: {app: web}, where: {type: branch, securityGroups: [sg-db]}, count: 2, within: 75s}
