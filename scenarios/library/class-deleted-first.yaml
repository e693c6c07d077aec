# Upstream asks whether a route is its own before it cleans up. With the class
# gone the answer is no, so the finalizers stick and the service is left running.
apiVersion: towtank/v1
kind: Scenario
name: class-deleted-first
description: Clean-up finishes although the GatewayClass is deleted before its Gateway and routes.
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
        metadata: {name: web}
        spec:
          selector: {app: web}
          ports: [{port: 80, targetPort: 8080}]
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, labels: {app: web}}
        spec:
          containers: [{name: server, image: example.com/server:1}]
      - apiVersion: gateway.networking.k8s.io/v1
        kind: HTTPRoute
        metadata: {name: web}
        spec:
          parentRefs: [{name: mesh}]
          rules: [{backendRefs: [{name: web, port: 80}]}]
  - settle
  - delete: {kind: GatewayClass}
  - wait: 1m
  - request: {service: web-default, reaches: {labels: {app: web}}}
  - delete: {kind: Gateway}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: HTTPRoute, count: 0}
  - expect: {kind: Gateway, count: 0}
  - expect: {kind: GatewayClass, count: 0}
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
