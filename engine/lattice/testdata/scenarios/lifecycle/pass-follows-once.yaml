apiVersion: towtank/v1
kind: Scenario
name: "L1: a reconcile follows at once an edit of the route"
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
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /a}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /b}}], backendRefs: [{name: web, port: 80}]}
  - expect: {kind: LatticeRule, count: 4, within: 5s}
---
apiVersion: towtank/v1
kind: Scenario
name: "L1: a reconcile follows at once an edit of its annotations alone"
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
  - patch: {kind: HTTPRoute, with: {metadata: {annotations: {application-networking.k8s.aws/tags: team=a}}}}
  - expect: {kind: LatticeService, where: {tags: {team: a}}, within: 5s}
  - patch: {kind: HTTPRoute, with: {metadata: {annotations: {application-networking.k8s.aws/standalone: 'true'}}}}
  - expect: {kind: LatticeService, where: {networks: []}, within: 5s}
---
apiVersion: towtank/v1
kind: Scenario
name: "L1: a reconcile follows at once an edit of its Gateway"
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
      kind: Gateway
      metadata: {name: mesh}
      spec:
        gatewayClassName: lattice
        listeners: [{name: http, protocol: HTTP, port: 80}, {name: alt, protocol: HTTP, port: 81}]
  - expect: {kind: LatticeListener, count: 2, within: 5s}
---
apiVersion: towtank/v1
kind: Scenario
name: "L1: a reconcile follows at once the arrival of its Gateway"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: {kind: ServiceNetwork, name: edge}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - apply: ../../manifests/gateway-edge.yaml
  - expect: {kind: LatticeService, within: 10s}
---
apiVersion: towtank/v1
kind: Scenario
name: "L1: a reconcile follows at once the arrival of its class"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - patch: {kind: Gateway, with: {spec: {gatewayClassName: late}}}
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect: {kind: LatticeService, count: 0}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: GatewayClass
      metadata: {name: late}
      spec: {controllerName: application-networking.k8s.aws/gateway-api-controller}
  - expect: {kind: LatticeService, within: 10s}
---
apiVersion: towtank/v1
kind: Scenario
name: "L1: a reconcile follows at once the arrival of its Service"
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
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: shop, namespace: other, port: 80}]}]}
  - settle
  - apply: ../../manifests/elsewhere.yaml
  - expect: {kind: LatticeTargetGroup, within: 5s}
---
apiVersion: towtank/v1
kind: Scenario
name: "L1: a reconcile follows at once a change of endpoints"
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
  - scale: {name: web, replicas: 3}
  - expect: {kind: LatticeTarget, count: 3, within: 4s}
