# Each of 200 bindings has a gate to poll, which would take over ten times the
# account's request budget. Polls take turns and leave room for changes, so
# nothing is throttled and every gate opens in the end.
apiVersion: towtank/v1
kind: Scenario
name: crowded-account
description: With 200 bindings polling at once, a deregistration still goes out at once.
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 30s}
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
      - kind: Repeat
        count: 200
        items:
          - {kind: TargetGroup, name: slow-%n, registrationDelay: 3m}
          - apiVersion: v1
            kind: Service
            metadata: {name: slow-%n}
            spec:
              selector: {app: slow-%n}
              ports: [{port: 80, targetPort: 8080}]
          - apiVersion: elbv2.k8s.aws/v1beta1
            kind: TargetGroupBinding
            metadata: {name: slow-%n}
            spec:
              targetGroupName: slow-%n
              serviceRef: {name: slow-%n, port: 80}
  - settle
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
  - settle
  - apply:
      - kind: Repeat
        count: 200
        items:
          - apiVersion: apps/v1
            kind: Deployment
            metadata: {name: slow-%n}
            spec:
              replicas: 1
              selector: {matchLabels: {app: slow-%n}}
              template:
                metadata: {labels: {app: slow-%n, tier: slow}}
                spec:
                  containers:
                    - name: server
                      image: example.com/server:1
  - expect: {kind: Target, labels: {tier: slow}, where: {state: initial}, count: 200, within: 70s}
  - wait: 20s

  - scale: {name: web, replicas: 2}
  - expect: {kind: Target, where: {group: web, state: draining}, count: 1, within: 1s}

  - expect: {kind: Target, labels: {tier: slow}, where: {state: healthy}, count: 200, within: 4m}
  - expect: {kind: Pod, labels: {tier: slow}, where: {status: {conditions: [{type: Ready, status: "True"}]}}, count: 200, within: 35s}
  - expect: {kind: Call, where: {result: Throttling}, count: 0}
