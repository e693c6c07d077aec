apiVersion: towtank/v1
kind: Scenario
name: "L5: a route of another namespace is not allowed by default"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/elsewhere.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: shop, namespace: other}
      spec: {parentRefs: [{name: mesh, namespace: default}], rules: [{backendRefs: [{name: shop, namespace: other, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: NotAllowedByListeners}]}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L5: a route of another namespace is allowed by All"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/elsewhere.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec:
        gatewayClassName: lattice
        listeners: [{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: shop, namespace: other}
      spec: {parentRefs: [{name: mesh, namespace: default}], rules: [{backendRefs: [{name: shop, namespace: other, port: 80}]}]}
  - settle
  - request: {service: shop-other, reaches: {labels: {app: shop}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L5: a route of another namespace follows its namespace's labels under a selector"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/elsewhere.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec:
        gatewayClassName: lattice
        listeners:
          - name: http
            protocol: HTTP
            port: 80
            allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {team: shop}}}}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: shop, namespace: other}
      spec: {parentRefs: [{name: mesh, namespace: default}], rules: [{backendRefs: [{name: shop, namespace: other, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: NotAllowedByListeners}]}]}}
  - patch: {kind: Namespace, name: other, with: {metadata: {labels: {team: shop}}}}
  - wait: 5s
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
  - settle
  - patch: {kind: Namespace, name: other, with: {metadata: {labels: {team: null}}}}
  - wait: 5s
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: NotAllowedByListeners}]}]}}
  - settle
  - expect: {kind: LatticeService, where: {status: ACTIVE, networks: []}, count: 1}
