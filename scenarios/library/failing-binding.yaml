# A new process cannot tell which rules the binding admin needs, because its
# group cannot be read. That is no reason to keep another binding's stale rule.
apiVersion: towtank/v1
kind: Scenario
name: failing-binding
description: After a restart one binding keeps failing. Its rules stay, and the others' stale ones go.
steps:
  - apply:
      - {kind: SecurityGroup, name: sg-balancer}
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: admin}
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
      - apiVersion: elbv2.k8s.aws/v1beta1
        kind: TargetGroupBinding
        metadata: {name: admin}
        spec:
          targetGroupName: admin
          serviceRef: {name: web, port: admin}
          networking:
            ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 9090}]}]
  - settle

  - controller: stop
  - delete: {kind: TargetGroup, name: admin}
  - scale: {name: web, replicas: 0}
  - wait: 1m
  - controller: start
  - expect: {kind: SecurityGroupRule, where: {source: sg-balancer}, count: 0, within: 1m}
  - expect: {kind: SecurityGroupRule, where: {source: 10.0.0.0/16}, count: 1, for: 10m}

  - delete: {kind: TargetGroupBinding, name: admin}
  - settle
  - expect: {kind: SecurityGroupRule, count: 0}
