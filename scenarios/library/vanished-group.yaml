# The controller remembers what it registered, whatever reads say. A write that
# finds no group is proof, though: those targets have gone with it.
apiVersion: towtank/v1
kind: Scenario
name: vanished-group
description: The targets of a deleted group are forgotten, and not deregistered from its successor.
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

  - delete: {kind: TargetGroup, name: web}
  - delete: {kind: Service, name: web}
  - settle
  - apply: {kind: TargetGroup, name: web}
  - mark
  - expect: {kind: Call, where: {api: elbv2, write: true}, count: 0, for: 10m}
