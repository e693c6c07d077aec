apiVersion: towtank/v1
kind: Scenario
name: "L5: hostnames match if equal"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 80, hostname: 'web.example.com'}]}
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L5: hostnames match if the route has none"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 80, hostname: 'web.example.com'}]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {hostnames: [], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L5: hostnames match a wildcard at any depth"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 80, hostname: '*.example.com'}]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {hostnames: [a.b.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L5: hostnames match if any one does"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 80, hostname: 'web.example.com'}]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        hostnames: [web.example.org, web.example.com]
        parentRefs: [{name: mesh}]
        rules: [{backendRefs: [{name: web, port: 80}]}]
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L5: hostnames do not match if they differ"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 80, hostname: 'web.example.com'}]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {hostnames: [api.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: NoMatchingListenerHostname}]}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L5: hostnames do not match a wildcard's own domain"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 80, hostname: '*.example.com'}]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {hostnames: [example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: NoMatchingListenerHostname}]}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L5: hostnames do not match a mere suffix"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 80, hostname: '*.example.com'}]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {hostnames: [web.myexample.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: NoMatchingListenerHostname}]}]}}
