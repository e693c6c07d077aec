apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 80}]}
