apiVersion: towtank/v1
kind: Scenario
name: "L5: a listener's kinds HTTP takes no GRPCRoute"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: Certificate, name: web, domains: [web.example.com]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 80}]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: GRPCRoute
      metadata: {name: web}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: GRPCRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: NotAllowedByListeners}]}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L5: a listener's kinds HTTP takes no TLSRoute"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: Certificate, name: web, domains: [web.example.com]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 80}]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: TLSRoute
      metadata: {name: web}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: TLSRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: NotAllowedByListeners}]}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L5: a listener's kinds HTTPS takes an HTTPRoute"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: Certificate, name: web, domains: [web.example.com]}
  - apply: ../../manifests/gateway-https.yaml
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L5: a listener's kinds HTTPS takes a GRPCRoute"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: Certificate, name: web, domains: [web.example.com]}
  - apply: ../../manifests/gateway-https.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: GRPCRoute
      metadata: {name: web}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: GRPCRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L5: a listener's kinds HTTPS takes no TLSRoute"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: Certificate, name: web, domains: [web.example.com]}
  - apply: ../../manifests/gateway-https.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: TLSRoute
      metadata: {name: web}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: TLSRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: NotAllowedByListeners}]}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L5: a listener's kinds TLS takes a TLSRoute"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: Certificate, name: web, domains: [web.example.com]}
  - apply: ../../manifests/gateway-tls-passthrough.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: TLSRoute
      metadata: {name: web}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: TLSRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L5: a listener's kinds TLS takes no HTTPRoute"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: Certificate, name: web, domains: [web.example.com]}
  - apply: ../../manifests/gateway-tls-passthrough.yaml
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: NotAllowedByListeners}]}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L5: a listener's kinds a list narrows them"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: Certificate, name: web, domains: [web.example.com]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec:
        gatewayClassName: lattice
        listeners: [{name: https, protocol: HTTPS, port: 443, allowedRoutes: {kinds: [{kind: GRPCRoute}]}}]
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: NotAllowedByListeners}]}]}}
