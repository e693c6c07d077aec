apiVersion: towtank/v1
kind: Scenario
name: "L14: what Lattice does not have is refused, by its field a header modifier"
x-spec:
  traceHas: "spec.rules[0].filters"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/gateway-https.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - filters: [{type: RequestHeaderModifier, requestHeaderModifier: {add: [{name: x, value: v}]}}]
            backendRefs: [{name: web, port: 80}]
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L14: what Lattice does not have is refused, by its field a redirect"
x-spec:
  traceHas: "spec.rules[0].filters"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/gateway-https.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L14: what Lattice does not have is refused, by its field a backend's filter"
x-spec:
  traceHas: "spec.rules[0].backendRefs[0].filters"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/gateway-https.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - backendRefs:
              - name: web
                port: 80
                filters: [{type: RequestHeaderModifier, requestHeaderModifier: {add: [{name: x, value: v}]}}]
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L14: what Lattice does not have is refused, by its field a timeout"
x-spec:
  traceHas: "spec.rules[0].timeouts"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/gateway-https.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{timeouts: {request: 5s}, backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L14: what Lattice does not have is refused, by its field retries"
x-spec:
  traceHas: "spec.rules[0].retry"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/gateway-https.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{retry: {attempts: 2}, backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L14: what Lattice does not have is refused, by its field session persistence"
x-spec:
  traceHas: "spec.rules[0].sessionPersistence"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/gateway-https.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{sessionPersistence: {sessionName: s}, backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L14: what Lattice does not have is refused, by its field a gRPC filter"
x-spec:
  traceHas: "spec.rules[0].filters"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/gateway-https.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: GRPCRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - filters: [{type: RequestHeaderModifier, requestHeaderModifier: {add: [{name: x, value: v}]}}]
            backendRefs: [{name: web, port: 80}]
  - settle
  - expect:
      kind: GRPCRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L14: what Lattice does not have is refused, by its field a gRPC backend's filter"
x-spec:
  traceHas: "spec.rules[0].backendRefs[0].filters"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/gateway-https.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: GRPCRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - backendRefs:
              - name: web
                port: 80
                filters: [{type: RequestHeaderModifier, requestHeaderModifier: {add: [{name: x, value: v}]}}]
  - settle
  - expect:
      kind: GRPCRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
