apiVersion: towtank/v1
kind: Scenario
name: a custom domain is unique in a network so a second route is Conflicted and creates nothing, until the first has gone
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - mark
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: shop}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: api, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      name: shop
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: Conflicted}]}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - expect: {kind: DNSEndpoint, count: 1}
  - delete: {kind: HTTPRoute, name: web}
  - settle
  - expect: {kind: LatticeService, name: shop-default, where: {networks: [mesh]}}
---
apiVersion: towtank/v1
kind: Scenario
name: a custom domain is unique in a network so only one of two that come together joins it
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-with-hostname.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: shop}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: api, port: 80}]}]}
  - settle
  - expect: {kind: LatticeService, where: {networks: [mesh]}, count: 1}
  - expect: {kind: DNSEndpoint, count: 1}
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: Conflicted}]}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a custom domain is unique in a network so a route with two parents joins the other's
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - apply: {kind: ServiceNetwork, name: edge}
  - apply: ../../manifests/gateway-edge.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: shop}
      spec:
        hostnames: [web.example.com]
        parentRefs: [{name: mesh}, {name: edge}]
        rules: [{backendRefs: [{name: api, port: 80}]}]
  - settle
  - expect: {kind: LatticeService, name: shop-default, where: {networks: [edge]}}
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - parentRef: {name: mesh}
              controllerName: application-networking.k8s.aws/gateway-api-controller
              conditions: [{type: Accepted, status: "False", reason: Conflicted}]
