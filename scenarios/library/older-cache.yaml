# An API server that is behind can give a new process an older cache than the
# last one had. Here that still holds a binding which has been cleaned up.
apiVersion: towtank/v1
kind: Scenario
name: older-cache
description: A restart onto an older cache does not refill the group of a deleted binding.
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

  - fault: {watch: "*", effect: rewind, for: 10m}
  - delete: {kind: TargetGroupBinding, name: web}
  - expect: {kind: TargetGroupBinding, count: 0, within: 5s}
  - mark
  - controller: crash
  - expect: {kind: Call, where: {write: true}, count: 0, for: 10m}
  - settle
  - expect: {kind: Target, count: 0}
