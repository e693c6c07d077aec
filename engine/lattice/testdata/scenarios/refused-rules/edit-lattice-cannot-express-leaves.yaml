apiVersion: towtank/v1
kind: Scenario
name: an edit that Lattice cannot express leaves the live rules as they were a query parameter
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
          - {matches: [{path: {type: PathPrefix, value: /admin}}], backendRefs: [{name: api, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - mark
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {value: /admin}, queryParams: [{name: v, value: x}]}], backendRefs: [{name: api, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "False", reason: UnsupportedValue}
                - {type: Programmed, status: "True", reason: Programmed}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - controller: crash
  - delete: {kind: Pod, name: api}
  - settle
  - apply: ../../manifests/api.yaml
  - settle
  - request: {service: web-default, path: /admin, reaches: {labels: {app: api}}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - expect: {kind: Event, where: {reason: DeploySucceed}, count: 0}
  - apply: ../../manifests/route-to-api.yaml
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: api}}}
  - expect: {kind: LatticeTargetGroup, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: an edit that Lattice cannot express leaves the live rules as they were a timeout, in an edit that drops a backend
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
          - {matches: [{path: {type: PathPrefix, value: /admin}}], backendRefs: [{name: api, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - mark
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{timeouts: {request: 5s}, backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "False", reason: UnsupportedValue}
                - {type: Programmed, status: "True", reason: Programmed}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - controller: crash
  - delete: {kind: Pod, name: api}
  - settle
  - apply: ../../manifests/api.yaml
  - settle
  - request: {service: web-default, path: /admin, reaches: {labels: {app: api}}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - expect: {kind: Event, where: {reason: DeploySucceed}, count: 0}
  - apply: ../../manifests/route-to-api.yaml
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: api}}}
  - expect: {kind: LatticeTargetGroup, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: an edit that Lattice cannot express leaves the live rules as they were a header filter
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
          - {matches: [{path: {type: PathPrefix, value: /admin}}], backendRefs: [{name: api, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - mark
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - matches: [{path: {type: PathPrefix, value: /admin}}]
            filters: [{type: RequestHeaderModifier, requestHeaderModifier: {add: [{name: x, value: v}]}}]
            backendRefs: [{name: web, port: 80}]
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "False", reason: UnsupportedValue}
                - {type: Programmed, status: "True", reason: Programmed}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - controller: crash
  - delete: {kind: Pod, name: api}
  - settle
  - apply: ../../manifests/api.yaml
  - settle
  - request: {service: web-default, path: /admin, reaches: {labels: {app: api}}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - expect: {kind: Event, where: {reason: DeploySucceed}, count: 0}
  - apply: ../../manifests/route-to-api.yaml
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: api}}}
  - expect: {kind: LatticeTargetGroup, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: an edit that Lattice cannot express leaves the live rules as they were a bad annotation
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
          - {matches: [{path: {type: PathPrefix, value: /admin}}], backendRefs: [{name: api, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - mark
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/rule-0-priority: first}}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "False", reason: UnsupportedValue}
                - {type: Programmed, status: "True", reason: Programmed}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - controller: crash
  - delete: {kind: Pod, name: api}
  - settle
  - apply: ../../manifests/api.yaml
  - settle
  - request: {service: web-default, path: /admin, reaches: {labels: {app: api}}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - expect: {kind: Event, where: {reason: DeploySucceed}, count: 0}
  - apply: ../../manifests/route-to-api.yaml
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: api}}}
  - expect: {kind: LatticeTargetGroup, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: an edit that Lattice cannot express leaves the live rules as they were a header beyond the limits, on a live rule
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
          - {matches: [{path: {type: PathPrefix, value: /admin}}], backendRefs: [{name: api, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - mark
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - matches:
              - path: {value: /admin}
                headers:
                  - {name: h0, value: v}
                  - {name: h1, value: v}
                  - {name: h2, value: v}
                  - {name: h3, value: v}
                  - {name: h4, value: v}
                  - {name: h5, value: v}
            backendRefs: [{name: api, port: 80}]
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "False", reason: UnsupportedValue}
                - {type: Programmed, status: "True", reason: Programmed}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - controller: crash
  - delete: {kind: Pod, name: api}
  - settle
  - apply: ../../manifests/api.yaml
  - settle
  - request: {service: web-default, path: /admin, reaches: {labels: {app: api}}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - expect: {kind: Event, where: {reason: DeploySucceed}, count: 0}
  - apply: ../../manifests/route-to-api.yaml
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: api}}}
  - expect: {kind: LatticeTargetGroup, count: 1}
