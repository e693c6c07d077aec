# Nothing in the cluster changes when someone edits a target group by hand, so
# only a periodic read can notice.
apiVersion: towtank/v1
kind: Scenario
name: outside-changes
description: Changes made outside the cluster are repaired or reported within five minutes.
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec:
          selector: {app: web}
          ports: [{port: 80, targetPort: 8080}]
      - apiVersion: elbv2.k8s.aws/v1beta1
        kind: TargetGroupBinding
        metadata: {name: web}
        spec:
          targetGroupName: web
          serviceRef: {name: web, port: 80}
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
  - settle

  - delete: {kind: Target, where: {zone: us-west-2a}}
  - apply: {kind: Target, group: web, id: 10.0.200.1, port: 8080}
  - expect: {kind: Target, where: {zone: us-west-2a}, count: 1, within: 5m}
  - settle
  - expect: {kind: Target, where: {id: 10.0.200.1}, count: 0}

  - delete: {kind: TargetGroup, name: web}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: TargetGroupNotFound}]}}
      within: 5m
  - settle

  # The same name gives the same ARN, so the binding recovers.
  - apply: {kind: TargetGroup, name: web}
  - expect: {kind: Target, count: 3, within: 125s}
  - expect: {kind: TargetGroupBinding, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 1s}
