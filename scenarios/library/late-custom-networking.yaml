# The CNI can list CustomNetworking a moment after SecurityGroupsForPods. A trunk cannot move to
# another subnet, but its groups can change, and new branches can go there.
apiVersion: towtank/v1
kind: Scenario
name: late-custom-networking
description: A node that asks for custom networking after it has its trunk gets the right groups, and a Warning.
steps:
  - apply:
      - {kind: NodeGroup, name: pool, count: 1, trunk: true}
      - {kind: Subnet, name: subnet-pods, cidr: 100.64.0.0/24, zone: us-west-2a}
      - {kind: SecurityGroup, name: sg-pods}
      - apiVersion: crd.k8s.amazonaws.com/v1alpha1
        kind: ENIConfig
        metadata: {name: us-west-2a}
        spec: {subnet: subnet-pods, securityGroups: [sg-pods]}
      - {kind: SecurityGroup, name: sg-db}
      - apiVersion: vpcresources.k8s.aws/v1beta1
        kind: SecurityGroupPolicy
        metadata: {name: db}
        spec:
          podSelector: {matchLabels: {app: web}}
          securityGroups: {groupIds: [sg-db]}
  - expect: {kind: NetworkInterface, where: {type: trunk, node: pool-1}, within: 1m}
  - patch:
      kind: CNINode
      with: {spec: {features: [{name: SecurityGroupsForPods}, {name: CustomNetworking, value: us-west-2a}]}}
  - settle
  - expect: {kind: NetworkInterface, where: {type: trunk, subnet: subnet-a, securityGroups: [sg-pods]}, count: 1}
  - expect: {kind: Event, where: {type: Warning, reason: TrunkSubnetMismatch}, count: 1}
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
  - expect: {kind: NetworkInterface, labels: {app: web}, where: {type: branch, subnet: subnet-pods, securityGroups: [sg-db]}, count: 2}
