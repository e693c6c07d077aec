# Only the calls to ELBv2 use the role. The group's VPC is unknown to our
# account, so every address is outside it.
apiVersion: towtank/v1
kind: Scenario
name: other-account
description: A group in another account is served through a role, whose sessions are renewed.
steps:
  - apply:
      - {kind: Role, name: "arn:aws:iam::444455556666:role/ingress", externalId: web}
      - {kind: TargetGroup, name: web, account: "444455556666", vpc: vpc-0000000b}
      - apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec:
          selector: {app: web}
          ports: [{name: http, port: 80, targetPort: 8080}, {name: admin, port: 81, targetPort: 9090}]
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 3
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers:
                - name: server
                  image: example.com/server:1
                  readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
                  lifecycle: {preStop: {sleep: {seconds: 25}}}
      - apiVersion: elbv2.k8s.aws/v1beta1
        kind: TargetGroupBinding
        metadata: {name: web}
        spec:
          targetGroupName: web
          serviceRef: {name: web, port: http}
          iamRoleArnToAssume: arn:aws:iam::444455556666:role/ingress
          assumeRoleExternalId: web
  - settle
  - expect: {kind: Target, where: {zone: all, state: healthy}, count: 3}

  - wait: 1h
  - delete: {kind: TargetGroupBinding}
  - settle
  - expect: {kind: Target, count: 0}
  - expect: {kind: Call, where: {operation: AssumeRole}, count: 2}
