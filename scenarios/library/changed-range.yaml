# The ports of one source share a rule, so a second binding replaces the first
# one's. The new rule comes before the old one goes, and in a full group the
# old one stays.
apiVersion: towtank/v1
kind: Scenario
name: changed-range
description: A merged port range widens and narrows, and the port that is still needed never closes.
steps:
  - apply:
      - {kind: SecurityGroup, name: sg-balancer}
      - {kind: Quota, name: rules-per-group, limit: 1}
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
  - settle

  - apply:
      - apiVersion: elbv2.k8s.aws/v1beta1
        kind: TargetGroupBinding
        metadata: {name: admin}
        spec:
          targetGroupName: admin
          serviceRef: {name: web, port: admin}
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-balancer}}], ports: [{port: 9090}]}]
  - expect: {kind: Event, where: {reason: FailedNetworkReconcile, object: TargetGroupBinding/admin}, within: 5s}
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080, toPort: 8080}, for: 3m}

  - patch: {kind: Quota, name: rules-per-group, with: {limit: 2}}
  - settle
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080, toPort: 9090}, count: 1}
  - expect: {kind: SecurityGroupRule, count: 1}

  - delete: {kind: TargetGroupBinding, name: admin}
  - settle
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080, toPort: 8080}, count: 1}
  - expect: {kind: SecurityGroupRule, count: 1}
  - expect: {kind: Outage, where: {group: web}, count: 0}
