apiVersion: towtank/v1
kind: Scenario
name: a filter is not skipped while other new rules are over the quota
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
  - apply: {kind: Quota, name: lattice-rules, limit: 3}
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
          - {matches: [{path: {type: PathPrefix, value: /more}}], backendRefs: [{name: api, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - wait: 1m
  - request: {service: web-default, path: /admin, status: 500}
  - request: {service: web-default, path: /admin/users, status: 500}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a filter is not skipped while there is room for its rule alone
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
  - apply: {kind: Quota, name: lattice-rules, limit: 3}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /a/longer/path}}], backendRefs: [{name: web, port: 80}]}
          - matches: [{path: {type: PathPrefix, value: /admin}}]
            filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Auth, name: login}}]
            backendRefs: [{name: api, port: 80}]
          - {backendRefs: [{name: web, port: 80}]}
  - wait: 1m
  - request: {service: web-default, path: /admin, status: 500}
  - request: {service: web-default, path: /admin/users, status: 500}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a filter is not skipped while there is no room for its rule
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
  - apply: {kind: Quota, name: lattice-rules, limit: 1}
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
  - wait: 1m
  - request: {service: web-default, path: /admin, status: 500}
  - request: {service: web-default, path: /admin/users, status: 500}
  - apply: {kind: Quota, name: lattice-rules, limit: 10}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - request: {service: web-default, path: /admin, status: 500}
  - request: {service: web-default, path: /admin/users, status: 500}
---
apiVersion: towtank/v1
kind: Scenario
name: a filter is not skipped while another network cannot be joined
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
  - apply: {kind: ServiceNetwork, name: edge}
  - apply: ../../manifests/gateway-edge.yaml
  - fault: {call: "lattice:CreateServiceNetworkServiceAssociation", effect: error, code: AccessDeniedException}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}, {name: edge}]
        rules:
          - matches: [{path: {type: PathPrefix, value: /admin}}]
            filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Auth, name: login}}]
            backendRefs: [{name: api, port: 80}]
          - {backendRefs: [{name: web, port: 80}]}
  - wait: 2m
  - request: {service: web-default, path: /admin, status: 500}
  - request: {service: web-default, path: /admin/users, status: 500}
---
apiVersion: towtank/v1
kind: Scenario
name: a filter is not skipped by a service that joins its network again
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
  - patch: {kind: Gateway, name: mesh, with: {spec: {gatewayClassName: slip}}}
  - settle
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
  - fault: {call: "lattice:BatchUpdateRule", effect: error, code: AccessDeniedException}
  - patch: {kind: Gateway, name: mesh, with: {spec: {gatewayClassName: lattice}}}
  - wait: 10m
  - expect: {kind: LatticeService, where: {networks: []}}
---
apiVersion: towtank/v1
kind: Scenario
name: a filter is not skipped by the last service, while its successor cannot be made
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
  - fault: {call: "lattice:CreateService", effect: error, code: AccessDeniedException}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/service-name-override: front}}
      spec:
        hostnames: []
        parentRefs: [{name: mesh}]
        rules:
          - matches: [{path: {type: PathPrefix, value: /admin}}]
            filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Auth, name: login}}]
            backendRefs: [{name: api, port: 80}]
          - {backendRefs: [{name: web, port: 80}]}
  - wait: 1m
  - request: {service: web-default, path: /admin, status: 500}
  - request: {service: web-default, path: /admin/users, status: 500}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
