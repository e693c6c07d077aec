apiVersion: towtank/v1
kind: Scenario
name: "L6: a grant does not count for another kind of route"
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
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: shop, namespace: other, port: 80}]}]}
  - settle
  - apply:
      apiVersion: gateway.networking.k8s.io/v1beta1
      kind: ReferenceGrant
      metadata: {name: shop, namespace: other}
      spec: {from: [{group: gateway.networking.k8s.io, kind: GRPCRoute, namespace: default}], to: [{group: '', kind: Service}]}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: ResolvedRefs, status: "False", reason: RefNotPermitted}]}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L6: a grant does not count for another namespace"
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
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: shop, namespace: other, port: 80}]}]}
  - settle
  - apply:
      apiVersion: gateway.networking.k8s.io/v1beta1
      kind: ReferenceGrant
      metadata: {name: shop, namespace: other}
      spec: {from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: third}], to: [{group: '', kind: Service}]}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: ResolvedRefs, status: "False", reason: RefNotPermitted}]}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L6: a grant does not count to another Service"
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
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: shop, namespace: other, port: 80}]}]}
  - settle
  - apply:
      apiVersion: gateway.networking.k8s.io/v1beta1
      kind: ReferenceGrant
      metadata: {name: shop, namespace: other}
      spec:
        from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: default}]
        to: [{group: '', kind: Service, name: till}]
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: ResolvedRefs, status: "False", reason: RefNotPermitted}]}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L6: a grant does not count to another kind"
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
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: shop, namespace: other, port: 80}]}]}
  - settle
  - apply:
      apiVersion: gateway.networking.k8s.io/v1beta1
      kind: ReferenceGrant
      metadata: {name: shop, namespace: other}
      spec: {from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: default}], to: [{group: '', kind: Secret}]}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: ResolvedRefs, status: "False", reason: RefNotPermitted}]}]}}
