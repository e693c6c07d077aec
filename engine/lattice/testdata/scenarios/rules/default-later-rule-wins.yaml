apiVersion: towtank/v1
kind: Scenario
name: "L15: by default, the later rule wins if it is exact"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {value: /a/b}, method: GET}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: Exact, value: /a/b}}], backendRefs: [{name: api, port: 80}]}
  - settle
  - request: {service: web-default, path: /a/b, headers: {h0: v, h1: v}, reaches: {labels: {app: api}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L15: by default, the later rule wins if its prefix is longer"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {value: /a}, method: GET}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {value: /a/b}}], backendRefs: [{name: api, port: 80}]}
  - settle
  - request: {service: web-default, path: /a/b, headers: {h0: v, h1: v}, reaches: {labels: {app: api}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L15: by default, the later rule wins if it has a method"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{headers: [{name: h0, value: v}, {name: h1, value: v}]}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{method: GET}], backendRefs: [{name: api, port: 80}]}
  - settle
  - request: {service: web-default, path: /a/b, headers: {h0: v, h1: v}, reaches: {labels: {app: api}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L15: by default, the later rule wins if it has more headers"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{headers: [{name: h0, value: v}]}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{headers: [{name: h0, value: v}, {name: h1, value: v}]}], backendRefs: [{name: api, port: 80}]}
  - settle
  - request: {service: web-default, path: /a/b, headers: {h0: v, h1: v}, reaches: {labels: {app: api}}}
