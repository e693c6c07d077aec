apiVersion: towtank/v1
kind: Scenario
name: rule-lost-behind-nlb
description: Found by chaos in generated-shared-groups, seed 10080.
seed: 1
steps:
  - apply:
      - {kind: SecurityGroup, name: sg-lb}
      - {kind: TargetGroup, balancer: nlb, registrationDelay: 10s, deregistrationDelay: 0s, name: app-2}
      - {kind: Target, group: app-2, id: 10.9.0.1, zone: us-west-2a}
      - apiVersion: v1
        kind: Service
        metadata: {name: app-2, namespace: default}
        spec:
          type: NodePort
          ipFamilyPolicy: PreferDualStack
          selector: {app: app-2}
          ports: [{name: http, port: 80, targetPort: 8080}]
      - apiVersion: elbv2.k8s.aws/v1beta1
        kind: TargetGroupBinding
        metadata: {name: app-2, namespace: default}
        spec:
          iamRoleArnToAssume: arn:aws:iam::444455556666:role/app-2
          assumeRoleExternalId: secret
          networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}
          multiClusterTargetGroup: true
          targetGroupName: app-2
          serviceRef: {name: app-2, port: 80}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: app-2, namespace: default}
        spec:
          replicas: 1
          selector: {matchLabels: {app: app-2}}
          template:
            metadata: {labels: {app: app-2}}
            spec:
              containers:
                - name: server
                  image: server
                  ports: [{name: app, containerPort: 8080}]
                  readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
                  lifecycle: {preStop: {sleep: {seconds: 20}}}
  - settle
  - patch: {kind: TargetGroupBinding, name: app-2, with: {spec: {multiClusterTargetGroup: false}}}
  - settle
  - delete: {kind: Service, name: app-2}
  - delete: {kind: SecurityGroupRule, where: {group: sg-nodes}}
