apiVersion: towtank/v1
kind: Scenario
name: "L4: a parent's section and port select every listener if absent"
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
      spec:
        gatewayClassName: lattice
        listeners: [{name: http, protocol: HTTP, port: 80}, {name: alt, protocol: HTTP, port: 81}]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh, kind: Gateway}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - parentRef: {name: mesh, kind: Gateway}
              controllerName: application-networking.k8s.aws/gateway-api-controller
              conditions: [{type: Accepted, status: "True", reason: Accepted}]
  - expect: {kind: LatticeListener, count: 2}
---
apiVersion: towtank/v1
kind: Scenario
name: "L4: a parent's section and port select by name"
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
      spec:
        gatewayClassName: lattice
        listeners: [{name: http, protocol: HTTP, port: 80}, {name: alt, protocol: HTTP, port: 81}]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh, sectionName: alt}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - parentRef: {name: mesh, sectionName: alt}
              controllerName: application-networking.k8s.aws/gateway-api-controller
              conditions: [{type: Accepted, status: "True", reason: Accepted}]
  - expect: {kind: LatticeListener, where: {port: 80}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L4: a parent's section and port select by number"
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
      spec:
        gatewayClassName: lattice
        listeners: [{name: http, protocol: HTTP, port: 80}, {name: alt, protocol: HTTP, port: 81}]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh, port: 80}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - parentRef: {name: mesh, port: 80}
              controllerName: application-networking.k8s.aws/gateway-api-controller
              conditions: [{type: Accepted, status: "True", reason: Accepted}]
  - expect: {kind: LatticeListener, where: {port: 81}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L4: a parent's section and port must name a listener"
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
      spec:
        gatewayClassName: lattice
        listeners: [{name: http, protocol: HTTP, port: 80}, {name: alt, protocol: HTTP, port: 81}]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh, sectionName: absent}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - parentRef: {name: mesh, sectionName: absent}
              controllerName: application-networking.k8s.aws/gateway-api-controller
              conditions: [{type: Accepted, status: "False", reason: NoMatchingParent}]
  - expect: {kind: LatticeListener, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L4: a parent's section and port must agree"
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
      spec:
        gatewayClassName: lattice
        listeners: [{name: http, protocol: HTTP, port: 80}, {name: alt, protocol: HTTP, port: 81}]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh, sectionName: alt, port: 80}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - parentRef: {name: mesh, sectionName: alt, port: 80}
              controllerName: application-networking.k8s.aws/gateway-api-controller
              conditions: [{type: Accepted, status: "False", reason: NoMatchingParent}]
  - expect: {kind: LatticeListener, count: 0}
