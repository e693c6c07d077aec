apiVersion: towtank/v1
kind: Scenario
name: an edit that needs more rules than the quota allows leaves the live ones serving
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
          - {matches: [{path: {type: Exact, value: /a}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: Exact, value: /z}}], backendRefs: [{name: api, port: 80}]}
  - settle
  - apply: {kind: Quota, name: lattice-rules, limit: 3}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: Exact, value: /x}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: Exact, value: /y}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: Exact, value: /a}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /z}}], backendRefs: [{name: api, port: 80}]}
  - expect: {kind: Event, where: {type: Warning, reason: FailedDeployModel}, within: 5m}
  - settle
  - request: {service: web-default, path: /a, reaches: {labels: {app: web}}}
  - request: {service: web-default, path: /z, reaches: {labels: {app: api}}}
  - request: {service: web-default, path: /x, status: 404}
