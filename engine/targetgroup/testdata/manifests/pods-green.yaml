apiVersion: apps/v1
kind: Deployment
metadata: {name: green}
spec:
  replicas: 2
  selector: {matchLabels: {app: green}}
  template:
    metadata: {labels: {app: green}}
    spec: {containers: [{name: web, image: web, ports: [{name: app, containerPort: 8080}]}]}
