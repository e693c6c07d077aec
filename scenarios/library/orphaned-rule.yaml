# A user tears the finalizer off while EC2 fails. No binding is then left
# whose pass could lead the new process to the security group.
apiVersion: towtank/v1
kind: Scenario
name: orphaned-rule
description: A rule that outlives the last binding and a restart is found and revoked.
steps:
  - apply:
      - {kind: SecurityGroup, name: sg-balancer}
      - {kind: TargetGroup, name: web}
      - apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec:
          selector: {app: web}
          ports: [{port: 80, targetPort: 8080}]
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
          serviceRef: {name: web, port: 80}
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-balancer}}], ports: [{port: 8080}]}]
  - settle
  - fault: {call: "ec2:RevokeSecurityGroupIngress", effect: error}
  - delete: {kind: TargetGroupBinding, name: web}
  - wait: 10s
  - patch: {kind: TargetGroupBinding, name: web, with: {metadata: {finalizers: null}}}
  - controller: stop
  - heal
  - expect: {kind: SecurityGroupRule, where: {source: sg-balancer}, count: 1}
  - controller: start
  - expect: {kind: SecurityGroupRule, where: {source: sg-balancer}, count: 0, within: 5m}
