# As late-registration, but clean-up is told that there is no such group. That
# does not show where the request in flight will land.
apiVersion: towtank/v1
kind: Scenario
name: unseen-group
description: A group that clean-up cannot find is no reason to forget a registration in flight.
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: default
          labels: {elbv2.k8s.aws/pod-readiness-gate-inject: enabled}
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
  - settle
  - fault: {call: "elbv2:RegisterTargets", effect: crashInFlight, by: 25s, times: 1}
  - apply:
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
  - expect: {kind: Strike, within: 1m}
  - delete: {kind: TargetGroupBinding, name: web}
  - delete: {kind: TargetGroup, name: web}
  - wait: 10s
  - apply: {kind: TargetGroup, name: web}
  - expect: {kind: Target, where: {state: initial}, within: 30s}
  - settle
  - expect: {kind: Target, count: 0}
