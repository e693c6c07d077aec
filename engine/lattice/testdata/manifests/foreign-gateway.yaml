apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: proxy}
spec: {controllerName: example.com/proxy}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: proxy}
spec:
  gatewayClassName: proxy
  listeners: [{name: http, protocol: HTTP, port: 80}]
