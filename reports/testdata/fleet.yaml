# A large run: 550 pods are rolled out, and then replaced.
apiVersion: towtank/v1
kind: Scenario
settings: {controllers: targetgroup}
steps:
  - apply:
      - {kind: NodeGroup, name: pool, count: 30}
      - apiVersion: v1
        kind: Namespace
        metadata: {name: default, labels: {elbv2.k8s.aws/pod-readiness-gate-inject: enabled}}
      - kind: Repeat
        count: 110
        items:
          - {kind: TargetGroup, name: web-%n}
          - {apiVersion: v1, kind: Service, metadata: {name: web-%n}, spec: {selector: {app: web-%n}, ports: [{port: 8080}]}}
          - apiVersion: elbv2.k8s.aws/v1beta1
            kind: TargetGroupBinding
            metadata: {name: web-%n}
            spec: {targetGroupName: web-%n, serviceRef: {name: web-%n, port: 8080}}
  - settle
  - apply:
      - kind: Repeat
        count: 110
        items:
          - apiVersion: apps/v1
            kind: Deployment
            metadata: {name: web-%n}
            spec:
              replicas: 5
              selector: {matchLabels: {app: web-%n}}
              template:
                metadata: {labels: {app: web-%n}}
                spec: {containers: [{name: server, image: "server:1"}]}
  - settle
  - patch:
      kind: Deployment
      with: {spec: {template: {metadata: {annotations: {revision: "2"}}}}}
  - settle: 1h
