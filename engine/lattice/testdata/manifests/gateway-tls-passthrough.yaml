apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: mesh}
spec: {gatewayClassName: lattice, listeners: [{name: tls, protocol: TLS, port: 443, tls: {mode: Passthrough}}]}
