# The new process cannot see the pods behind the registered targets. Live reads
# save the targets, but load an API server that is already behind.
apiVersion: towtank/v1
kind: Scenario
name: lagging-cache
description: While a cache lags, targets are spared, and the live reads that spare them back off.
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
  - fault: {watch: EndpointSlice, effect: rewind, for: 15m}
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

  - mark
  - controller: crash
  - expect: {kind: Target, where: {state: healthy}, count: 3, for: 10m}
  - expect: {kind: Call, where: {operation: ListEndpointSlice}, count: {min: 1, max: 20}}
