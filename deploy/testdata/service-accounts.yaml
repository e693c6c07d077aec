apiVersion: towtank/v1
kind: Scenario
description: A policy that selects by ServiceAccount has the webhook read one.
steps:
  - apply:
      - apiVersion: vpcresources.k8s.aws/v1beta1
        kind: SecurityGroupPolicy
        metadata: {name: db}
        spec: {serviceAccountSelector: {matchLabels: {role: db}}, securityGroups: {groupIds: [sg-nodes]}}
  - settle
  - apply: ../../scenarios/testdata/pods.yaml
  - settle
