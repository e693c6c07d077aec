apiVersion: towtank/v1
kind: Scenario
name: "L16: weights are 1 by default"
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
  - expect: {kind: LatticeRule, where: {weights: [1]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L16: weights are passed as they are"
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
        rules: [{backendRefs: [{name: web, port: 80, weight: 90}, {name: api, port: 80, weight: 10}]}]
  - settle
  - expect: {kind: LatticeRule, where: {weights: [90, 10]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L16: weights beyond Lattice's keep their proportion"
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
        rules: [{backendRefs: [{name: web, port: 80, weight: 900000}, {name: api, port: 80, weight: 300000}]}]
  - settle
  - expect: {kind: LatticeRule, where: {weights: [999, 333]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L16: weights of 0 get no request"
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
        rules: [{backendRefs: [{name: web, port: 80, weight: 0}, {name: api, port: 80, weight: 1}]}]
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: api}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L16: weights that are all 0 answer 500"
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
        rules: [{backendRefs: [{name: web, port: 80, weight: 0}, {name: api, port: 80, weight: 0}]}]
  - settle
  - request: {service: web-default, path: /, status: 500}
---
apiVersion: towtank/v1
kind: Scenario
name: "L16: weights shift in one call"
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
        rules: [{backendRefs: [{name: web, port: 80, weight: 1}, {name: api, port: 80, weight: 0}]}]
  - settle
  - mark
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80, weight: 0}, {name: api, port: 80}]}]}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: api}}}
  - expect: {kind: Outage, count: 0}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L16: weights of invalid backends are dropped"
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
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: absent, port: 80, weight: 9}, {name: web, port: 80}]}]}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L16: weights with no valid backend answer 500"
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
          - {matches: [{path: {type: PathPrefix, value: /a}}], backendRefs: [{name: absent, port: 80}]}
          - {matches: [{path: {value: /b}}]}
  - settle
  - request: {service: web-default, path: /a, status: 500}
  - request: {service: web-default, path: /b, status: 500}
