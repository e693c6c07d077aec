# The budget lets one pod go at a time, and the gate makes its replacement count
# only once the balancer uses it.
apiVersion: towtank/v1
kind: Scenario
name: node-drain
description: Draining a node within a disruption budget loses no request.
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
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: web}
        spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
  - settle
  - apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 6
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
  - drain: {node: default-1}
  - expect: {kind: Target, where: {state: healthy}, count: {min: 5}, for: 3m}
  - settle
  - expect: {kind: Pod, where: {spec: {nodeName: default-1}}, count: 0}
  - expect: {kind: Target, where: {state: healthy}, count: 6}
  - expect: {kind: Outage, count: 0}
