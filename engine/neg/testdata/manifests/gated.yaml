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
      containers:
        - name: server
          image: example.com/server:1
          ports: [{name: app, containerPort: 8080}]
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
          lifecycle: {preStop: {sleep: {seconds: 25}}}
