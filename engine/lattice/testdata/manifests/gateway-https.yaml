apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: mesh}
spec:
  gatewayClassName: lattice
  listeners: [{name: https, protocol: HTTPS, port: 443, tls: {mode: Terminate, certificateRefs: [{name: unused}]}}]
