apiVersion: towtank/v1
kind: Scenario
name: hand-made-slice
description: Found by chaos in generated-negs, seed 7416.
seed: 7416
steps:
  - apply:
      - apiVersion: v1
        kind: Service
        metadata:
          name: api
          annotations:
            solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"shared"},"81":{}}}'
          namespace: default
        spec:
          ipFamilyPolicy: SingleStack
          selector: {app: app-2}
          ports: [{name: http, port: 80, targetPort: 9090}]
      - apiVersion: discovery.k8s.io/v1
        kind: EndpointSlice
        metadata: {name: by-hand, labels: {kubernetes.io/service-name: api}, namespace: default}
        addressType: IPv4
        ports: [{name: http, port: 8080}]
        endpoints:
          - {addresses: [192.168.7.1, 192.168.8.2]}
          - {addresses: [192.168.8.1], conditions: {ready: true}, targetRef: {kind: Pod, name: gone}}
  - settle
  - apply:
      - apiVersion: discovery.k8s.io/v1
        kind: EndpointSlice
        metadata: {name: by-hand, labels: {kubernetes.io/service-name: api}, namespace: default}
        addressType: IPv4
        ports: [{name: other, port: 8080}]
        endpoints:
          - {addresses: [192.168.7.1]}
          - {addresses: [192.168.8.1], conditions: {ready: false}, targetRef: {kind: Pod, name: gone}}
