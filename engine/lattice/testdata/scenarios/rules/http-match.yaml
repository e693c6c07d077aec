apiVersion: towtank/v1
kind: Scenario
name: "L13: an HTTP match that is absent takes everything"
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
  - request: {service: web-default, path: /any/thing, method: DELETE, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L13: an HTTP match of an exact path takes only that, in its case"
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
        rules: [{matches: [{path: {type: Exact, value: /a}}], backendRefs: [{name: web, port: 80}]}]
  - settle
  - request: {service: web-default, path: /a, reaches: {labels: {app: web}}}
  - request: {service: web-default, path: /a/, status: 404}
  - request: {service: web-default, path: /A, status: 404}
---
apiVersion: towtank/v1
kind: Scenario
name: "L13: an HTTP match of a prefix is a plain string test, as upstream has it"
settings: {follow-gateway-api: false}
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
      spec: {parentRefs: [{name: mesh}], rules: [{matches: [{path: {value: /a}}], backendRefs: [{name: web, port: 80}]}]}
  - settle
  - request: {service: web-default, path: /a, reaches: {labels: {app: web}}}
  - request: {service: web-default, path: /ab, reaches: {labels: {app: web}}}
  - request: {service: web-default, path: /A, status: 404}
---
apiVersion: towtank/v1
kind: Scenario
name: "L13: an HTTP match of a prefix ends at a segment"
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
        rules: [{matches: [{path: {value: /a}}, {path: {value: /b/}}], backendRefs: [{name: web, port: 80}]}]
  - settle
  - request: {service: web-default, path: /a, reaches: {labels: {app: web}}}
  - request: {service: web-default, path: /a/b, reaches: {labels: {app: web}}}
  - request: {service: web-default, path: /ab, status: 404}
  - request: {service: web-default, path: /b, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L13: an HTTP match needs all of its parts"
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
          - {matches: [{path: {value: /a}, method: PUT, headers: [{name: x, value: v}]}], backendRefs: [{name: web, port: 80}]}
  - settle
  - request: {service: web-default, path: /a, method: PUT, headers: {x: v}, reaches: {labels: {app: web}}}
  - request: {service: web-default, path: /a, headers: {x: v}, status: 404}
  - request: {service: web-default, path: /a, method: PUT, status: 404}
  - request: {service: web-default, method: PUT, headers: {x: v}, status: 404}
---
apiVersion: towtank/v1
kind: Scenario
name: "L13: an HTTP match ignores the case of a header's value, as upstream has it"
settings: {follow-gateway-api: false}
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
        rules: [{matches: [{headers: [{name: X-Env, value: beta}]}], backendRefs: [{name: web, port: 80}]}]
  - settle
  - request: {service: web-default, headers: {x-env: BETA}, reaches: {labels: {app: web}}}
  - request: {service: web-default, headers: {x-env: beta2}, status: 404}
---
apiVersion: towtank/v1
kind: Scenario
name: "L13: an HTTP match heeds it by default"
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
        rules: [{matches: [{headers: [{name: X-Env, value: beta}]}], backendRefs: [{name: web, port: 80}]}]
  - settle
  - request: {service: web-default, headers: {x-env: beta}, reaches: {labels: {app: web}}}
  - request: {service: web-default, headers: {x-env: BETA}, status: 404}
---
apiVersion: towtank/v1
kind: Scenario
name: "L13: an HTTP match can have five headers"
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
          - matches:
              - headers:
                  - {name: h0, value: v}
                  - {name: h1, value: v}
                  - {name: h2, value: v}
                  - {name: h3, value: v}
                  - {name: h4, value: v}
            backendRefs: [{name: web, port: 80}]
  - settle
  - request: {service: web-default, headers: {h0: v, h1: v, h2: v, h3: v, h4: v}, reaches: {labels: {app: web}}}
  - request: {service: web-default, headers: {h0: v, h1: v, h2: v, h3: v}, status: 404}
---
apiVersion: towtank/v1
kind: Scenario
name: "L13: an HTTP match is one of several alternatives"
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
        rules: [{matches: [{path: {value: /a}}, {method: POST}], backendRefs: [{name: web, port: 80}]}]
  - settle
  - request: {service: web-default, path: /a, reaches: {labels: {app: web}}}
  - request: {service: web-default, method: POST, reaches: {labels: {app: web}}}
  - request: {service: web-default, path: /b, status: 404}
  - expect: {kind: LatticeTargetGroup, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L13: an HTTP match that repeats an earlier one loses"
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
          - {matches: [{path: {type: PathPrefix, value: /a}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /a}}], backendRefs: [{name: api, port: 80}]}
  - settle
  - request: {service: web-default, path: /a, reaches: {labels: {app: web}}}
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Programmed, status: "True", reason: Programmed}]}]}}
