apiVersion: v1
kind: Namespace
metadata:
  name: default
  labels: {elbv2.k8s.aws/pod-readiness-gate-inject: enabled}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  type: NodePort
  selector: {app: web}
  ports:
    - {name: http, port: 80, targetPort: app, nodePort: 30080}
    - {name: admin, port: 81, targetPort: 9090}
