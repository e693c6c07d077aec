apiVersion: towtank/v1
kind: Scenario
description: The sweep asks whether a pod has a branch before it deletes it.
steps:
  - apply:
      kind: NetworkInterface
      name: eni-branch
      type: branch
      tags: {"eks:eni:owner": eks-vpc-resource-controller, kubernetes.io/cluster/sim: owned}
