apiVersion: towtank/v1
kind: Scenario
name: "L23: a class and a Gateway are accepted, and programmed by their network"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - settle
  - expect: {kind: GatewayClass, where: {status: {conditions: [{type: Accepted, status: "True", reason: Accepted}]}}}
  - expect:
      kind: Gateway
      where:
        status:
          conditions:
            - {type: Accepted, status: "True", reason: Accepted}
            - {type: Programmed, status: "True", reason: Programmed}
            - {type: Programmed, observedGeneration: 1}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L23: a class and a Gateway publish the core features"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - settle
  - expect:
      kind: GatewayClass
      where:
        status:
          supportedFeatures: [{name: GRPCRoute}, {name: Gateway}, {name: HTTPRoute}, {name: ReferenceGrant}, {name: TLSRoute}]
---
apiVersion: towtank/v1
kind: Scenario
name: "L23: a class and a Gateway say that some listener is not valid"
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
      spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 80}, {name: dns, protocol: UDP, port: 53}]}
  - settle
  - expect:
      kind: Gateway
      where:
        status:
          conditions:
            - {type: Accepted, status: "True", reason: ListenersNotValid}
            - {type: Programmed, status: "True", reason: Programmed}
---
apiVersion: towtank/v1
kind: Scenario
name: "L23: a class and a Gateway are refused if no listener is valid, until one is"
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
      spec: {gatewayClassName: lattice, listeners: [{name: dns, protocol: UDP, port: 53}]}
  - settle
  - expect:
      kind: Gateway
      where:
        status:
          conditions:
            - {type: Accepted, status: "False", reason: ListenersNotValid}
            - {type: Programmed, status: "False", reason: Invalid}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 80}]}
  - settle
  - expect:
      kind: Gateway
      where:
        status:
          conditions: [{type: Accepted, status: "True", reason: Accepted}, {type: Programmed, status: "True", reason: Programmed}]
---
apiVersion: towtank/v1
kind: Scenario
name: "L23: a class and a Gateway create no network, and find one that comes"
steps:
  - apply: ../../manifests/gateway.yaml
  - settle
  - expect:
      kind: Gateway
      where:
        status:
          conditions: [{type: Accepted, status: "True", reason: Accepted}, {type: Programmed, status: "False", reason: Pending}]
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - apply: {kind: ServiceNetwork, name: mesh}
  - wait: 305s
  - expect: {kind: Gateway, where: {status: {conditions: [{type: Programmed, status: "True", reason: Programmed}]}}}
  - delete: {kind: ServiceNetwork}
  - wait: 305s
  - expect: {kind: Gateway, where: {status: {conditions: [{type: Programmed, status: "False", reason: Pending}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L23: a class and a Gateway are left alone if another controller's"
steps:
  - settle
  - mark
  - apply: ../../manifests/foreign-gateway.yaml
  - wait: 10m
  - expect: {kind: Call, where: {write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L23: a class and a Gateway have a route's name as address while there is one"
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
  - expect: {kind: Gateway, where: {status: {addresses: [{type: Hostname}]}}}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: Gateway, where: {status: {addresses: []}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L23: a class and a Gateway stay while a route names them"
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
  - expect: {kind: GatewayClass, where: {metadata: {finalizers: [gateway-exists-finalizer.gateway.networking.k8s.io]}}}
  - delete: {kind: GatewayClass}
  - delete: {kind: Gateway}
  - wait: 10m
  - expect: {kind: Gateway, where: {metadata: {finalizers: [gateway.k8s.aws/resources]}}}
  - expect: {kind: GatewayClass}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: Gateway, count: 0}
  - expect: {kind: GatewayClass, count: 0}
  - expect: {kind: LatticeService, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L23: a class and a Gateway go at once when nothing names them"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - settle
  - delete: {kind: GatewayClass}
  - delete: {kind: Gateway}
  - wait: 5s
  - expect: {kind: Gateway, count: 0}
  - expect: {kind: GatewayClass, count: 0}
  - expect: {kind: ServiceNetwork}
---
apiVersion: towtank/v1
kind: Scenario
name: "L23: a class and a Gateway go when the route turns to another Gateway"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: {kind: ServiceNetwork, name: edge}
  - apply: ../../manifests/gateway-edge.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}, {name: edge}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - delete: {kind: Gateway, name: mesh}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: Gateway, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L23: a class and a Gateway lose our finalizers when the Gateway changes class"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/foreign-gateway.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - patch: {kind: Gateway, name: mesh, with: {spec: {gatewayClassName: proxy}}}
  - settle
  - expect: {kind: Gateway, where: {metadata: {finalizers: []}}, count: 2}
  - expect: {kind: GatewayClass, where: {metadata: {finalizers: []}}, count: 2}
