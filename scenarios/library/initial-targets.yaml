# A new target stays initial for a while. The readiness gate keeps its pod
# unready until then, so the Deployment keeps the old pods that still carry the
# traffic.
apiVersion: towtank/v1
kind: Scenario
name: initial-targets
description: A rollout waits for each new target to turn healthy, and no longer.
steps:
  - apply:
      - {kind: TargetGroup, name: web, registrationDelay: 45s, healthCheck: {interval: 10s}}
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
  - expect: {kind: Target, where: {state: initial}, count: 3, within: 15s}
  - expect: {kind: Pod, where: {status: {conditions: [{type: Ready, status: "True"}]}}, count: 0, for: 40s}
  - expect: {kind: Target, where: {state: healthy}, count: 3, within: 20s}
  - expect: {kind: Pod, where: {status: {conditions: [{type: Ready, status: "True"}]}}, count: 3, within: 2s}

  - rollout: {name: web}
  - expect: {kind: Target, where: {state: healthy}, count: {min: 3}, for: 5m}
  - settle
  - expect: {kind: Call, where: {operation: DeregisterTargets}, count: 3}
  - expect: {kind: Outage, count: 0}
