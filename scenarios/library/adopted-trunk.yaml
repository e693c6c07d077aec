# The pod's annotation is an older release's, with fewer keys. The second branch is one that
# upstream abandoned. It keeps its VLAN id until it has cooled down.
apiVersion: towtank/v1
kind: Scenario
name: adopted-trunk
description: A trunk and branches that upstream has made are taken over as they are.
steps:
  - controller: stop
  - apply:
      - {kind: NodeGroup, name: pool, count: 1, labels: {vpc.amazonaws.com/has-trunk-attached: "true"}}
      - kind: NetworkInterface
        name: eni-trunk
        type: trunk
        description: aws-k8s-trunk-eni
        instance: pool-1
        deleteOnTermination: true
        tags:
          eks:eni:owner: eks-vpc-resource-controller
          kubernetes.io/cluster/sim: owned
      - kind: NetworkInterface
        name: eni-branch-1
        description: aws-k8s-branch-eni
        address: 10.0.1.1
        trunk: eni-trunk
        vlan: 1
        tags:
          eks:eni:owner: eks-vpc-resource-controller
          kubernetes.io/cluster/sim: owned
          vpcresources.k8s.aws/trunk-eni-id: eni-trunk
          vpcresources.k8s.aws/vlan-id: "1"
      - kind: NetworkInterface
        name: eni-branch-2
        description: aws-k8s-branch-eni
        address: 10.0.1.2
        trunk: eni-trunk
        vlan: 2
        tags:
          eks:eni:owner: eks-vpc-resource-controller
          kubernetes.io/cluster/sim: owned
          vpcresources.k8s.aws/trunk-eni-id: eni-trunk
          vpcresources.k8s.aws/vlan-id: "2"
      - apiVersion: v1
        kind: Pod
        metadata:
          name: veteran
          annotations:
            vpc.amazonaws.com/pod-eni: '[{"eniId":"eni-branch-1","ifAddress":"02:00:0a:00:01:01","privateIp":"10.0.1.1","vlanId":1,"subnetCidr":"10.0.0.0/18"}]'
        spec:
          nodeName: pool-1
          containers: [{name: app, image: app:1, resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}}]
  - wait: 1m
  - controller: start
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0, for: 10s}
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
  - expect: {kind: NetworkInterface, labels: {app: web}, where: {type: branch, vlan: 3, securityGroups: [sg-nodes]}, count: 1, within: 5s}
  - settle
  - expect: {kind: NetworkInterface, name: eni-branch-2, count: 0}
  - expect: {kind: NetworkInterface, name: eni-branch-1, where: {pod: veteran, vlan: 1}, for: 30m}
  - expect: {kind: Call, where: {operation: CreateNetworkInterface}, count: 1}
