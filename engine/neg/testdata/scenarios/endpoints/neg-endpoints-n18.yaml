apiVersion: towtank/v1
kind: Scenario
name: "N18: a NEG's endpoints go to the mapped zone, or else to the default one"
settings: {default-neg-zone: us-west1-c}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: one, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: http, port: 8080}]
      endpoints:
        - {addresses: [192.168.0.1], zone: us-west-2b}
        - {addresses: [192.168.0.2], zone: cellar}
        - {addresses: [192.168.0.3]}
  - settle
  - expect: {kind: NetworkEndpoint, where: {zone: us-west1-b, ip: 192.168.0.1}, count: 1}
  - expect: {kind: NetworkEndpoint, where: {zone: us-west1-c}, count: 2}
---
apiVersion: towtank/v1
kind: Scenario
name: "N18: a NEG's endpoints pass over a slice port that the Service lacks"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: one, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: other, port: 1}, {name: http, port: 8080}]
      endpoints: [{addresses: [192.168.0.1]}]
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 1}
