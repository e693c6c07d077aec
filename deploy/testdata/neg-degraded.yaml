apiVersion: towtank/v1
kind: Scenario
description: In degraded mode, an endpoint is left out only after a live read of its pod.
settings: {enable-degraded-mode: true}
steps:
  - apply:
      - apiVersion: v1
        kind: Service
        metadata:
          name: web
          annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'}
        spec: {ports: [{port: 80}]}
      - apiVersion: discovery.k8s.io/v1
        kind: EndpointSlice
        metadata: {name: web, labels: {kubernetes.io/service-name: web}}
        addressType: IPv4
        ports: [{port: 8080}]
        endpoints: [{addresses: [10.9.0.1], targetRef: {kind: Pod, namespace: default, name: gone}}]
  - expect: {kind: NEG, count: 3, within: 1m}
  - expect: {kind: NetworkEndpoint, count: 0, for: 1m}
  - delete: {kind: EndpointSlice, name: web}
