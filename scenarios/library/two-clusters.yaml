# The cluster blue has nodes in the same security group, and pods in the same
# target group. A rule's description says who needs it, and a ConfigMap which
# targets are ours.
apiVersion: towtank/v1
kind: Scenario
name: two-clusters
description: Two clusters share a security group and a target group, and neither removes what the other needs.
steps:
  - apply:
      - {kind: SecurityGroup, name: sg-balancer}
      - {kind: SecurityGroupRule, group: sg-nodes, source: sg-balancer, fromPort: 8080, description: "elbv2.k8s.aws/targetGroupBinding=shared,towtank/owners=blue"}
      - {kind: SecurityGroupRule, group: sg-nodes, source: 10.1.0.0/16, fromPort: 443, description: "elbv2.k8s.aws/targetGroupBinding=shared,towtank/owners=blue"}
      - {kind: TargetGroup, name: web}
      - {kind: Target, group: web, id: 10.0.200.1, port: 8080}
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
          multiClusterTargetGroup: true
          serviceRef: {name: web, port: http}
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-balancer}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]
  - settle
  - expect: {kind: SecurityGroupRule, where: {source: sg-balancer, description: "elbv2.k8s.aws/targetGroupBinding=shared,towtank/owners=blue+sim"}}
  - expect: {kind: SecurityGroupRule, count: 3}
  - scale: {name: web, replicas: 2}
  - settle
  - expect: {kind: Target, count: 3}

  - delete: {kind: TargetGroupBinding}
  - settle
  - expect: {kind: SecurityGroupRule, where: {description: "elbv2.k8s.aws/targetGroupBinding=shared,towtank/owners=blue"}, count: 2}
  - expect: {kind: SecurityGroupRule, count: 2}
  - expect: {kind: Target, where: {id: 10.0.200.1}, count: 1}
  - expect: {kind: Target, count: 1}
