apiVersion: towtank/v1
kind: Scenario
name: "L12: listeners each have the rules, and answer 404 otherwise"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec:
        gatewayClassName: lattice
        listeners:
          - {name: http, protocol: HTTP, port: 80}
          - {name: https, protocol: HTTPS, port: 443, tls: {mode: Terminate, certificateRefs: [{name: unused}]}}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules: [{matches: [{path: {type: PathPrefix, value: /web}}], backendRefs: [{name: web, port: 80}]}]
  - settle
  - expect: {kind: LatticeListener, where: {port: 80, protocol: HTTP}}
  - expect: {kind: LatticeListener, where: {port: 443, protocol: HTTPS}}
  - request: {service: web-default, path: /web, reaches: {labels: {app: web}}}
  - request: {service: web-default, port: 443, path: /web, reaches: {labels: {app: web}}}
  - request: {service: web-default, path: /, status: 404}
  - request: {service: web-default, port: 443, status: 404}
---
apiVersion: towtank/v1
kind: Scenario
name: "L12: listeners follow a change of port"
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
      spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 81}]}
  - settle
  - expect: {kind: LatticeListener, count: 1}
  - request: {service: web-default, port: 81, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L12: listeners follow a change of protocol"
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
      spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTPS, port: 80}]}
  - settle
  - expect: {kind: LatticeListener, where: {protocol: HTTPS}}
  - request: {service: web-default, port: 80, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L12: listeners that do not fit the quota hold up no rule"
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
  - apply: {kind: Quota, name: lattice-listeners, limit: 1}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec:
        gatewayClassName: lattice
        listeners:
          - {name: https, protocol: HTTPS, port: 443, tls: {mode: Terminate, certificateRefs: [{name: unused}]}}
          - {name: http, protocol: HTTP, port: 80}
  - expect: {kind: Event, where: {type: Warning, reason: FailedDeployModel}, within: 5m}
  - apply: ../../manifests/route-to-api.yaml
  - wait: 6m
  - request: {service: web-default, port: 80, reaches: {labels: {app: api}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L12: listeners that share a port are one"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec:
        gatewayClassName: lattice
        listeners:
          - {name: a, protocol: HTTP, port: 80, hostname: a.example.com}
          - {name: b, protocol: HTTP, port: 80, hostname: b.example.com}
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect: {kind: LatticeListener, count: 1}
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Programmed, status: "True", reason: Programmed}]}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L12: listeners pass TLS through by their default action, which follows the backend"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/gateway-tls-passthrough.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: TLSRoute
      metadata: {name: web}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: LatticeListener, where: {port: 443, protocol: TLS_PASSTHROUGH}}
  - expect: {kind: LatticeRule, count: 0}
  - request: {service: web-default, port: 443, reaches: {labels: {app: web}}}
  - expect: {kind: LatticeService, where: {customDomain: web.example.com, tags: {application-networking.k8s.aws/RouteType: tls}}}
  - expect: {kind: TLSRoute, where: {metadata: {finalizers: [tlsroute.k8s.aws/resources]}}}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: TLSRoute
      metadata: {name: web}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: api, port: 80}]}]}
  - settle
  - request: {service: web-default, port: 443, reaches: {labels: {app: api}}}
  - expect: {kind: LatticeTargetGroup, count: 1}
  - delete: {kind: TLSRoute}
  - settle
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L12: listeners pass no TLS through without a valid backend"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/gateway-tls-passthrough.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: TLSRoute
      metadata: {name: web}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: api, port: 80}]}]}
  - settle
  - delete: {kind: Service, name: api}
  - settle
  - expect:
      kind: TLSRoute
      where:
        status:
          parents:
            - {conditions: [{type: ResolvedRefs, status: "False", reason: BackendNotFound}, {type: Programmed, status: "False"}]}
  - expect: {kind: LatticeListener, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
