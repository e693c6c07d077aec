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
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata: {name: web}
spec:
  targetGroupName: web
  serviceRef: {name: web, port: 80}
