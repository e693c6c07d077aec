# A new process's cache lacks the route's finalizer, so its passes stop at a conflict.
# The event that brings it is of a kind that is otherwise ignored: the controller's own write.
apiVersion: towtank/v1
kind: Scenario
name: cache-catches-up
description: A route that waits for its cache is served as soon as that has caught up.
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
  - settle
  - controller: stop
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules: [{backendRefs: [{name: web, port: 80}]}]
  - fault: {watch: HTTPRoute, effect: rewind, for: 10m}
  - controller: start
  - wait: 1m
  - controller: crash
  - wait: 3m
  - delete: {kind: Service, name: web}
  - wait: 1s
  - heal
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: ResolvedRefs, reason: BackendNotFound}]}]}}
      within: 3s
