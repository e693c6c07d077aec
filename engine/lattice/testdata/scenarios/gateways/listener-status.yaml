apiVersion: towtank/v1
kind: Scenario
name: "L23: a listener's status has its conditions and kinds"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec:
        gatewayClassName: lattice
        listeners:
          - {name: http, protocol: HTTP, port: 80}
          - {name: https, protocol: HTTPS, port: 443, tls: {mode: Terminate, certificateRefs: [{name: unused}]}}
          - {name: tls, protocol: TLS, port: 444, tls: {mode: Passthrough}}
  - settle
  - expect:
      kind: Gateway
      name: mesh
      where:
        status:
          listeners:
            - name: http
              attachedRoutes: 0
              supportedKinds: [{kind: HTTPRoute}]
              conditions:
                - {type: Accepted, status: "True", reason: Accepted}
                - {type: ResolvedRefs, status: "True", reason: ResolvedRefs}
                - {type: Programmed, status: "True", reason: Programmed}
      within: 5s
  - expect:
      kind: Gateway
      name: mesh
      where: {status: {listeners: [{name: https, supportedKinds: [{kind: HTTPRoute}, {kind: GRPCRoute}]}]}}
      within: 5s
  - expect:
      kind: Gateway
      name: mesh
      where: {status: {listeners: [{name: tls, supportedKinds: [{kind: TLSRoute}]}]}}
      within: 5s
---
apiVersion: towtank/v1
kind: Scenario
name: "L23: a listener's status counts the routes that attach"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec:
        gatewayClassName: lattice
        listeners:
          - {name: http, protocol: HTTP, port: 80}
          - {name: https, protocol: HTTPS, port: 443, tls: {mode: Terminate, certificateRefs: [{name: unused}]}}
  - apply: ../../manifests/route-to-web.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: GRPCRoute
      metadata: {name: api}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: api, port: 80}]}]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: shop, namespace: other}
      spec: {parentRefs: [{name: mesh, namespace: default}], rules: [{backendRefs: [{name: shop, namespace: other, port: 80}]}]}
  - settle
  - expect: {kind: Gateway, name: mesh, where: {status: {listeners: [{name: http, attachedRoutes: 1}]}}, within: 5s}
  - expect: {kind: Gateway, name: mesh, where: {status: {listeners: [{name: https, attachedRoutes: 2}]}}, within: 5s}
  - delete: {kind: HTTPRoute, name: web}
  - settle
  - expect: {kind: Gateway, name: mesh, where: {status: {listeners: [{name: http, attachedRoutes: 0}]}}, within: 5s}
  - expect: {kind: Gateway, name: mesh, where: {status: {listeners: [{name: https, attachedRoutes: 1}]}}, within: 5s}
---
apiVersion: towtank/v1
kind: Scenario
name: "L23: a listener's status reports kinds that it cannot take"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec:
        gatewayClassName: lattice
        listeners: [{name: http, protocol: HTTP, port: 80, allowedRoutes: {kinds: [{kind: TCPRoute}]}}]
  - expect:
      kind: Gateway
      name: mesh
      where:
        status:
          listeners: [{supportedKinds: [], conditions: [{type: ResolvedRefs, status: "False", reason: InvalidRouteKinds}]}]
      within: 5s
---
apiVersion: towtank/v1
kind: Scenario
name: "L23: a listener's status reports a protocol that Lattice lacks"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 80}, {name: dns, protocol: UDP, port: 53}]}
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect:
      kind: Gateway
      name: mesh
      where: {status: {listeners: [{name: dns, attachedRoutes: 0, conditions: [{status: "False"}]}]}}
      within: 5s
  - expect: {kind: LatticeListener, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L23: a listener's status reports a TLS mode that Lattice lacks"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec:
        gatewayClassName: lattice
        listeners: [{name: tls, protocol: TLS, port: 443, tls: {mode: Terminate, certificateRefs: [{name: unused}]}}]
  - expect:
      kind: Gateway
      name: mesh
      where:
        status: {listeners: [{supportedKinds: [], conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]}
      within: 5s
