# Lattice refuses targets while their group is being created. Upstream registers
# them straight after the creation, so its pass fails and is retried.
apiVersion: towtank/v1
kind: Scenario
name: early-targets
description: Targets that are ready before their group is active wait quietly, and are then registered.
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
  - settle
  - apply:
      - apiVersion: gateway.networking.k8s.io/v1
        kind: HTTPRoute
        metadata: {name: web}
        spec:
          parentRefs: [{name: mesh}]
          rules: [{backendRefs: [{name: web, port: 80}]}]
  - expect: {kind: LatticeTargetGroup, where: {status: CREATE_IN_PROGRESS}, within: 10s}
  - expect: {kind: LatticeTargetGroup, where: {status: ACTIVE}, within: 2m}
  - expect: {kind: LatticeTarget, count: 1, within: 15s}
  - settle
  - expect: {kind: Call, where: {operation: RegisterTargets}, count: 1}
  - expect: {kind: Event, where: {type: Warning}, count: 0}
  - request: {service: web-default, reaches: {labels: {app: web}}}
