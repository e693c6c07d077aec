apiVersion: towtank/v1
kind: Scenario
name: "L2: a route is left alone if its Gateway is another controller's"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/foreign-gateway.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: proxy}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - expect: {kind: HTTPRoute, where: {metadata: {finalizers: []}}}
  - expect: {kind: HTTPRoute, where: {status: {parents: []}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L2: a route is left alone if its Gateway does not exist"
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
      spec: {parentRefs: [{name: absent}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - expect: {kind: HTTPRoute, where: {metadata: {finalizers: []}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L2: a route is left alone if its parent only has our Gateway's name"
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
        parentRefs: [{name: mesh, namespace: other}, {name: mesh, kind: Service, group: ''}]
        rules: [{backendRefs: [{name: web, port: 80}]}]
  - settle
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - expect: {kind: HTTPRoute, where: {metadata: {finalizers: []}}}
