apiVersion: towtank/v1
kind: Scenario
name: "L3: the order of a reconcile nothing is created until the finalizer is written"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "kube:PatchHTTPRoute", effect: error, for: 1m}
  - apply: ../../manifests/route-to-web.yaml
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0, for: 55s}
  - expect: {kind: Event, where: {type: Warning, reason: FailedAddFinalizer}, within: 5m}
  - settle
  - expect: {kind: HTTPRoute, where: {metadata: {finalizers: [httproute.k8s.aws/resources]}}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L3: the order of a reconcile status does not wait for the cloud"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "lattice:*", effect: error}
  - apply: ../../manifests/route-to-web.yaml
  - wait: 1m
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "True", reason: Accepted}
                - {type: ResolvedRefs, status: "True", reason: ResolvedRefs}
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Programmed, status: "False"}]}]}}}
  - heal
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Programmed, status: "True", reason: Programmed}]}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L3: the order of a reconcile a deleted Service's group goes, and the other rules stay"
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
          - {matches: [{path: {type: PathPrefix, value: /api}}], backendRefs: [{name: api, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - delete: {kind: Service, name: api}
  - settle
  - expect: {kind: LatticeTargetGroup, count: 1}
  - request: {service: web-default, path: /api, status: 500}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L3: the order of a reconcile a refused route keeps its service, until it is deleted"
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
        rules: [{matches: [{queryParams: [{name: a, value: b}]}], backendRefs: [{name: web, port: 80}]}]
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L3: the order of a reconcile a refused route's service follows its listener"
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
      spec: {parentRefs: [{name: mesh}], rules: [{timeouts: {request: 5s}, backendRefs: [{name: web, port: 80}]}]}
  - settle
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 81}]}
  - settle
  - request: {service: web-default, port: 81, reaches: {labels: {app: web}}}
  - expect: {kind: Call, where: {operation: DeleteService}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L3: the order of a reconcile a refused route's service outlives a gap in its backend"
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
      spec: {parentRefs: [{name: mesh}], rules: [{timeouts: {request: 5s}, backendRefs: [{name: web, port: 80}]}]}
  - settle
  - delete: {kind: Service, name: web}
  - wait: 3s
  - apply: ../../manifests/services.yaml
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - expect: {kind: Call, where: {operation: DeleteService}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L3: the order of a reconcile a refused route still says that an import has no export"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceImport
      metadata: {name: web, annotations: {}}
      spec: {type: ClusterSetIP, ports: [{port: 80}]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{timeouts: {request: 5s}, backendRefs: [{kind: ServiceImport, name: web}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "False", reason: UnsupportedValue}
                - {type: ResolvedRefs, status: "False", reason: BackendNotFound}
---
apiVersion: towtank/v1
kind: Scenario
name: "L3: the order of a reconcile a UDP port is no backend"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - patch: {kind: Service, name: api, with: {spec: {ports: [{port: 80, protocol: UDP}]}}}
  - apply: ../../manifests/route-to-api.yaml
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: ResolvedRefs, status: "False", reason: BackendNotFound}]}]}}
  - expect: {kind: LatticeTargetGroup, count: 0}
