apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: server
          image: example.com/server:1
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
          lifecycle: {preStop: {sleep: {seconds: 25}}}
