# What upstream leaves: targets, a rule that names no owner, and a checkpoint
# that would make it skip its first pass after a switch back.
apiVersion: towtank/v1
kind: Scenario
name: adopted-binding
description: A binding that upstream has served is taken over with no write to the cloud.
steps:
  - apply:
      - {kind: SecurityGroup, name: sg-balancer}
      - {kind: TargetGroup, name: web}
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
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-balancer}}], ports: [{port: 8080}]}]
  - settle
  - patch: {kind: SecurityGroupRule, with: {description: "elbv2.k8s.aws/targetGroupBinding=shared"}}
  - patch:
      kind: TargetGroupBinding
      with: {metadata: {annotations: {elbv2.k8s.aws/checkpoint: a/b, elbv2.k8s.aws/checkpoint-timestamp: "1893456000"}}}
  - controller: stop
  - wait: 1m

  - mark
  - controller: start
  - expect: {kind: TargetGroupBinding, where: {metadata: {annotations: null}}, within: 2s}
  - wait: 10m
  - expect: {kind: Call, where: {api: elbv2, write: true}, count: 0}
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
