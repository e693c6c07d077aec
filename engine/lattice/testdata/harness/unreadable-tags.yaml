apiVersion: towtank/v1
kind: Scenario
name: an association whose tags cannot be read is left alone, and holds up nothing
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../manifests/gateway.yaml
      - ../manifests/services.yaml
  - apply: [../manifests/web.yaml, ../manifests/api.yaml]
  - apply: {kind: ServiceNetwork, name: edge}
  - apply: ../manifests/gateway-edge.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}, {name: edge}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - apply: ../manifests/route-to-api.yaml
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: api}}}
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Programmed, status: "True", reason: Programmed}]}]}}
  - expect: {kind: LatticeService, where: {networks: [mesh, edge]}}
