# A slice whose port has a name that the Service lacks usually lags behind a
# rename, and is waited for. Nothing will rename that of a hand-made one.
apiVersion: towtank/v1
kind: Scenario
name: neg-hand-made-slice
description: The endpoints of a hand-made slice leave the NEG when its port no longer matches.
steps:
  - apply:
      - apiVersion: v1
        kind: Service
        metadata:
          name: web
          annotations:
            solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'
        spec:
          selector: {app: web}
          ports: [{name: http, port: 80, targetPort: 8080}]
      - apiVersion: discovery.k8s.io/v1
        kind: EndpointSlice
        metadata: {name: by-hand, labels: {kubernetes.io/service-name: web}}
        addressType: IPv4
        ports: [{name: http, port: 8080}]
        endpoints: [{addresses: [192.168.7.1]}, {addresses: [192.168.8.1]}]
  - settle
  - expect: {kind: NetworkEndpoint, count: 2}
  - patch: {kind: EndpointSlice, name: by-hand, with: {ports: [{name: other, port: 8080}]}}
  - expect: {kind: NetworkEndpoint, count: 0, within: 15s}
