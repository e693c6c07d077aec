# Each pod comes back under its old name, as another pod with another address,
# so nothing that is known of the old one may open the new one's gate.
apiVersion: towtank/v1
kind: Scenario
name: statefulset-rollout
description: A StatefulSet rolls and shrinks one pod at a time, and loses no request.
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
  - apply:
      - apiVersion: apps/v1
        kind: StatefulSet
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
  - rollout: {kind: StatefulSet, name: web}
  - expect: {kind: Target, where: {pod: web-2, state: draining}, within: 3s}
  - expect: {kind: Target, where: {state: healthy}, count: {min: 2}, for: 5m}
  - expect: {kind: StatefulSet, where: {status: {updatedReplicas: 3, availableReplicas: 3}}}
  - scale: {kind: StatefulSet, name: web, replicas: 1}
  - settle
  - expect: {kind: Target, count: 1}
  - expect: {kind: Target, where: {pod: web-0, state: healthy}}
  - expect: {kind: Outage, count: 0}
