# A request outlives its sender. The next process finds the group empty, but must
# not let the binding go before that request can have landed.
apiVersion: towtank/v1
kind: Scenario
name: late-registration
description: A registration that lands after a crash and a deletion is still cleaned up.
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
  - wait: 10s
  - scale: {name: web, replicas: 0}
  - delete: {kind: TargetGroupBinding, name: web}
  - expect: {kind: Target, where: {state: initial}, within: 30s}
  - expect: {kind: TargetGroupBinding, count: 0, within: 1m}
  - settle
  - expect: {kind: Target, count: 0}
