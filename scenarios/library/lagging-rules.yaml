# After a range has widened, a new process reads the group as it was before:
# the narrow rule seems to be there. When that is wanted again, the wide one
# looks spare, though it is the port's only cover. So a rule goes only after a
# write has shown that its replacement exists.
apiVersion: towtank/v1
kind: Scenario
name: lagging-rules
description: A lagging read shows a rule that was revoked, and its replacement is not taken for spare.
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
  - wait: 1m

  - fault: {call: "ec2:RevokeSecurityGroupIngress", effect: delay, by: 25s, times: 1}
  - patch:
      kind: TargetGroupBinding
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-balancer}}], ports: [{port: 8080}, {port: 9090}]}]}}}
  - wait: 30s
  - expect: {kind: SecurityGroupRule, count: 1}

  - controller: stop
  - wait: 45s
  - fault: {reads: ec2, effect: stale, lag: 110s, for: 3m}
  - controller: start
  - patch:
      kind: TargetGroupBinding
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-balancer}}], ports: [{port: 8080}]}]}}}
  - wait: 3m
  - settle
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080, toPort: 8080}, count: 1}
  - expect: {kind: SecurityGroupRule, count: 1}
  - expect: {kind: Outage, count: 0}
