apiVersion: towtank/v1
kind: Scenario
name: "L6: backends resolve for each generation"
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
  - apply: ../../manifests/route-to-api.yaml
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: ResolvedRefs, status: "True", reason: ResolvedRefs, observedGeneration: 2}
                - {type: Accepted, observedGeneration: 2}
---
apiVersion: towtank/v1
kind: Scenario
name: "L6: backends of an unknown kind are named by it"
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
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{kind: Bucket, group: example.com, name: web}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "True", reason: Accepted}
                - {type: ResolvedRefs, status: "False", reason: InvalidKind, message: Bucket}
---
apiVersion: towtank/v1
kind: Scenario
name: "L6: backends that are missing are named, the first of them"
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
          - {backendRefs: [{kind: Bucket, name: web}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "True", reason: Accepted}
                - {type: ResolvedRefs, status: "False", reason: BackendNotFound, message: 'backendRef name: absent'}
---
apiVersion: towtank/v1
kind: Scenario
name: "L6: backends include imports that are missing"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-to-import.yaml
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - {conditions: [{type: ResolvedRefs, status: "False", reason: BackendNotFound, message: 'backendRef name: web'}]}
---
apiVersion: towtank/v1
kind: Scenario
name: "L6: backends do not resolve to a port that the Service lacks"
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
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 81}]}]}
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: ResolvedRefs, status: "False"}]}]}}}
  - request: {service: web-default, path: /, status: 500}
---
apiVersion: towtank/v1
kind: Scenario
name: "L6: backends are looked for in the route's namespace"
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
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: shop, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: ResolvedRefs, status: "False", reason: BackendNotFound}]}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L6: backends of another namespace need no grant, as upstream has it"
settings: {follow-gateway-api: false}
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
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: ResolvedRefs, status: "True", reason: ResolvedRefs}]}]}}
  - request: {service: web-default, path: /, reaches: {labels: {app: shop}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L6: backends of another namespace follow a grant"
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
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: ResolvedRefs, status: "False", reason: RefNotPermitted}]}]}}
  - request: {service: web-default, path: /, status: 500}
  - expect: {kind: LatticeTargetGroup, count: 0}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1beta1
      kind: ReferenceGrant
      metadata: {name: shop, namespace: other}
      spec: {from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: default}], to: [{group: '', kind: Service}]}
  - wait: 5s
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: ResolvedRefs, status: "True", reason: ResolvedRefs}]}]}}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: shop}}}
  - delete: {kind: ReferenceGrant}
  - wait: 5s
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: ResolvedRefs, status: "False", reason: RefNotPermitted}]}]}}
  - request: {service: web-default, path: /, status: 500}
  - settle
  - expect: {kind: LatticeTargetGroup, count: 0}
