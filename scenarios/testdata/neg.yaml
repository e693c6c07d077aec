apiVersion: v1
kind: Service
metadata:
  name: web
  annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'}
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      readinessGates: [{conditionType: cloud.google.com/load-balancer-neg-ready}]
      containers: [{name: web, image: web}]
