apiVersion: towtank/v1
kind: Scenario
name: "L5: a route that loses its last parent leaves its network, and can be deleted"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - mark
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh, sectionName: absent}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: LatticeService, where: {status: ACTIVE, networks: []}, count: 1}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: HTTPRoute, count: 0}
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
