# A service's name takes only 20 bytes of its route's. Upstream reports the second
# route as Conflicted and never tries it again, even once the name is free.
apiVersion: towtank/v1
kind: Scenario
name: shortened-names
description: Of two routes whose names shorten to one, the second waits and leaves the first alone.
steps:
  - apply:
      - {kind: ServiceNetwork, name: mesh}
      - apiVersion: gateway.networking.k8s.io/v1
        kind: GatewayClass
        metadata: {name: amazon-vpc-lattice}
        spec: {controllerName: application-networking.k8s.aws/gateway-api-controller}
      - apiVersion: gateway.networking.k8s.io/v1
        kind: Gateway
        metadata: {name: mesh}
        spec:
          gatewayClassName: amazon-vpc-lattice
          listeners: [{name: http, protocol: HTTP, port: 80}]
      - apiVersion: v1
        kind: Service
        metadata: {name: blue}
        spec:
          selector: {app: blue}
          ports: [{port: 80, targetPort: 8080}]
      - apiVersion: v1
        kind: Pod
        metadata: {name: blue, labels: {app: blue}}
        spec:
          containers: [{name: server, image: example.com/server:1}]
      - apiVersion: v1
        kind: Service
        metadata: {name: green}
        spec:
          selector: {app: green}
          ports: [{port: 80, targetPort: 8080}]
      - apiVersion: v1
        kind: Pod
        metadata: {name: green, labels: {app: green}}
        spec:
          containers: [{name: server, image: example.com/server:1}]
      - apiVersion: gateway.networking.k8s.io/v1
        kind: HTTPRoute
        metadata: {name: inventory-management-blue}
        spec:
          parentRefs: [{name: mesh}]
          rules: [{backendRefs: [{name: blue, port: 80}]}]
  - settle
  - mark
  - apply:
      - apiVersion: gateway.networking.k8s.io/v1
        kind: HTTPRoute
        metadata: {name: inventory-management-green}
        spec:
          parentRefs: [{name: mesh}]
          rules: [{backendRefs: [{name: green, port: 80}]}]
  - settle
  - expect:
      kind: HTTPRoute
      name: inventory-management-green
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: Conflicted}]}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - request: {service: inventory-management-default, reaches: {labels: {app: blue}}}
  - delete: {kind: HTTPRoute, name: inventory-management-blue}
  - settle
  - expect:
      kind: HTTPRoute
      name: inventory-management-green
      where: {status: {parents: [{conditions: [{type: Accepted, status: "True"}]}]}}
  - request: {service: inventory-management-default, reaches: {labels: {app: green}}}
