apiVersion: towtank/v1
kind: Scenario
description: One binding has a role, a shared group, a rule that another cluster made, and a pod that is found by its address.
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: SecurityGroup, name: sg-balancer}
      - {kind: SecurityGroupRule, group: sg-nodes, fromPort: 8080, source: sg-balancer, description: "elbv2.k8s.aws/targetGroupBinding=shared,towtank/owners=other"}
      - ../../scenarios/testdata/binding.yaml
  - patch: {kind: Node, name: default-1, with: {metadata: {labels: {eks.amazonaws.com/compute-type: fargate}}}}
  - patch:
      kind: TargetGroupBinding
      name: web
      with:
        spec:
          multiClusterTargetGroup: true
          iamRoleArnToAssume: arn:aws:iam::444455556666:role/towtank-targets
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-balancer}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]
  - apply: ../../scenarios/testdata/pods.yaml
  - settle
  - scale: {name: web, replicas: 4}
  - settle
  - expect: {kind: SecurityGroupRule, count: 2}
  - delete: {kind: TargetGroupBinding, name: web}
  - settle
  - expect: {kind: SecurityGroupRule, count: 1}
