# The service and the group are as upstream names and tags them. It ends a group's
# name in random letters, so only the tags say which route the group belongs to.
apiVersion: towtank/v1
kind: Scenario
name: adopted-service
description: A service and a target group that upstream left are taken up, not created again.
steps:
  - controller: stop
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
        metadata: {name: web, finalizers: [httproute.k8s.aws/resources]}
        spec:
          parentRefs: [{name: mesh}]
          rules: [{backendRefs: [{name: web, port: 80}]}]
      - kind: LatticeService
        name: web-default
        tags:
          application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0
          application-networking.k8s.aws/RouteName: web
          application-networking.k8s.aws/RouteNamespace: default
          application-networking.k8s.aws/RouteType: http
          cost-centre: shop
      - kind: LatticeTargetGroup
        name: k8s-default-web-qhzkwmrtbe
        tags:
          application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0
          application-networking.k8s.aws/ClusterName: sim
          application-networking.k8s.aws/SourceTypeKey: HTTPRoute
          application-networking.k8s.aws/RouteName: web
          application-networking.k8s.aws/RouteNamespace: default
          application-networking.k8s.aws/ServiceName: web
          application-networking.k8s.aws/ServiceNamespace: default
          application-networking.k8s.aws/ProtocolVersion: HTTP1
  - wait: 1m
  - controller: start
  - settle
  - request: {service: web-default, reaches: {labels: {app: web}}}
  - expect: {kind: LatticeTargetGroup, name: k8s-default-web-qhzkwmrtbe, where: {service: web-default}}
  - expect: {kind: LatticeService, where: {tags: {cost-centre: shop}}}
  - expect: {kind: Call, where: {operation: CreateService}, count: 0}
  - expect: {kind: Call, where: {operation: CreateTargetGroup}, count: 0}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
