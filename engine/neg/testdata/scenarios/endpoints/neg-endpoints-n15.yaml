apiVersion: towtank/v1
kind: Scenario
name: "N15: a NEG's endpoints come from all of the Service's slices"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - apply: ../../manifests/slice-one-endpoint.yaml
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: two, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: http, port: 8080}]
      endpoints: [{addresses: [192.168.0.2]}]
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 2}
