apiVersion: towtank/v1
kind: Scenario
name: "L2: a route that stops being ours loses its resources, finalizer, annotations and status after a day when it moves to another controller's Gateway"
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
  - apply: ../../manifests/foreign-gateway.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: proxy}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: LatticeService, where: {status: ACTIVE, networks: []}, count: 1}
  - wait: 24h
  - settle
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
  - expect: {kind: HTTPRoute, where: {metadata: {finalizers: []}}}
  - expect: {kind: HTTPRoute, where: {metadata: {annotations: null}, status: {parents: []}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L2: a route that stops being ours loses its resources, finalizer, annotations and status after a day when it has no parents left"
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
  - apply: ../../manifests/foreign-gateway.yaml
  - patch: {kind: HTTPRoute, with: {spec: {parentRefs: null}}}
  - settle
  - expect: {kind: LatticeService, where: {status: ACTIVE, networks: []}, count: 1}
  - wait: 24h
  - settle
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
  - expect: {kind: HTTPRoute, where: {metadata: {finalizers: []}}}
  - expect: {kind: HTTPRoute, where: {metadata: {annotations: null}, status: {parents: []}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L2: a route that stops being ours loses its resources, finalizer, annotations and status after a day when its Gateway changes class"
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
  - apply: ../../manifests/foreign-gateway.yaml
  - patch: {kind: Gateway, name: mesh, with: {spec: {gatewayClassName: proxy}}}
  - settle
  - expect: {kind: LatticeService, where: {status: ACTIVE, networks: []}, count: 1}
  - wait: 24h
  - settle
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
  - expect: {kind: HTTPRoute, where: {metadata: {finalizers: []}}}
  - expect: {kind: HTTPRoute, where: {metadata: {annotations: null}, status: {parents: []}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L2: a route that stops being ours loses its resources, finalizer, annotations and status after a day when that happens while the controller is down"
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
  - apply: ../../manifests/foreign-gateway.yaml
  - controller: stop
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: proxy}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - controller: start
  - settle
  - expect: {kind: LatticeService, where: {status: ACTIVE, networks: []}, count: 1}
  - wait: 24h
  - settle
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
  - expect: {kind: HTTPRoute, where: {metadata: {finalizers: []}}}
  - expect: {kind: HTTPRoute, where: {metadata: {annotations: null}, status: {parents: []}}}
