apiVersion: v1
kind: Service
metadata: {name: shop, namespace: other}
spec:
  selector: {app: shop}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: Pod
metadata: {name: shop, namespace: other, labels: {app: shop}}
spec:
  containers: [{name: server, image: example.com/server:1}]
