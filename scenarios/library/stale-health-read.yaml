# Reads show the group as it was before anything was registered. The controller
# remembers what it registered, and does not take a read's silence for proof.
apiVersion: towtank/v1
kind: Scenario
name: stale-health-read
description: A target that reads do not show is still deregistered when its pod goes.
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
  - wait: 10m
  - fault: {reads: elbv2, effect: stale, lag: 5m}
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
  - expect: {kind: Target, where: {state: healthy}, count: 3, within: 1m}
  - expect: {kind: Pod, where: {status: {conditions: [{type: Ready, status: "True"}]}}, count: 0, for: 30s}

  - scale: {name: web, replicas: 1}
  - expect: {kind: Target, where: {state: draining}, count: 2, within: 2s}
  - heal
  - settle
  - expect: {kind: Target, count: 1}
  - expect: {kind: Pod, where: {status: {conditions: [{type: Ready, status: "True"}]}}, count: 1}
