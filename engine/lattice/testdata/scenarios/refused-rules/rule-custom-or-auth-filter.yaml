apiVersion: towtank/v1
kind: Scenario
name: a rule with a custom or auth filter answers 500 in a new route, whose other rules are served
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
          - matches: [{path: {type: PathPrefix, value: /admin}}]
            filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Auth, name: login}}]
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
  - request: {service: web-default, path: /admin/x, status: 500}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule with a custom or auth filter answers 500 if the filter is a backend's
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
            backendRefs:
              - name: api
                port: 80
                filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Auth, name: login}}]
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - request: {service: web-default, path: /admin, status: 500}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule with a custom or auth filter answers 500 in a GRPCRoute
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/gateway-https.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: GRPCRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Auth, name: login}}]
            backendRefs: [{name: web, port: 80}]
  - settle
  - request: {service: web-default, port: 443, method: POST, path: /a/b, status: 500}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule with a custom or auth filter answers 500 though the rest of the edit is refused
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
          - matches: [{path: {type: PathPrefix, value: /admin/keys}}]
            filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Auth, name: login}}]
            backendRefs: [{name: api, port: 80}]
          - {timeouts: {request: 5s}, backendRefs: [{name: web, port: 80}]}
  - settle
  - request: {service: web-default, path: /admin/keys, status: 500}
  - request: {service: web-default, path: /admin, reaches: {labels: {app: api}}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule with a custom or auth filter answers 500 for more than its match, if Lattice cannot express that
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
          - matches: [{path: {value: /admin}, queryParams: [{name: v, value: x}]}]
            filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Auth, name: login}}]
            backendRefs: [{name: api, port: 80}]
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - request: {service: web-default, path: '/admin?v=x', status: 500}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule with a custom or auth filter answers 500 for all that its regular expression begins with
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
          - matches: [{path: {type: RegularExpression, value: '/keys/[0-9]+'}}]
            filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Auth, name: login}}]
            backendRefs: [{name: web, port: 80}]
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - request: {service: web-default, path: /keys/7, status: 500}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule with a custom or auth filter answers 500 for the part of its path that Lattice takes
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
          - matches: [{path: {value: /odata/$metadata}}]
            filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Auth, name: login}}]
            backendRefs: [{name: api, port: 80}]
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - request: {service: web-default, path: /odata/$metadata, status: 500}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule with a custom or auth filter answers 500 while another rule's new group cannot be made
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
  - fault: {call: "lattice:CreateTargetGroup", effect: error, code: AccessDeniedException}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - matches: [{path: {type: PathPrefix, value: /admin}}]
            filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Auth, name: login}}]
            backendRefs: [{name: web, port: 80}]
          - {backendRefs: [{name: api, port: 80}]}
  - wait: 2m
  - request: {service: web-default, path: /admin, status: 500}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
