apiVersion: towtank/v1
kind: Scenario
name: "N16: a NEG's endpoints have the port that the slice gives for the Service port's name"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - patch:
      kind: Service
      name: web
      with:
        metadata:
          annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"},"443":{"name":"tls"}}}'}
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web, port: 8080}, count: 3}
  - expect: {kind: NetworkEndpoint, where: {neg: tls, port: 8443}, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "N16: a NEG's endpoints come by a port with no name, of any protocol"
settings: {controllers: neg}
steps:
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: web, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'}}
      spec: {ports: [{port: 80, protocol: UDP}]}
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: one, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{port: 53, protocol: UDP}]
      endpoints: [{addresses: [192.168.0.1]}]
  - settle
  - expect: {kind: NetworkEndpoint, where: {port: 53}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "N16: a NEG's endpoints skip a slice port with no number"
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
      ports: [{name: http}]
      endpoints: [{addresses: [192.168.0.1]}]
  - settle
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N16: a NEG's endpoints stay while their port is renamed"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - patch: {kind: Service, name: web, with: {spec: {ports: [{name: plain, port: 80, targetPort: app}]}}}
  - settle
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0}
