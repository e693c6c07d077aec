# Upstream finds a group again through an index of tags, which lags. A pass just
# after the creation finds none and makes another, and duplicates are never collected.
apiVersion: towtank/v1
kind: Scenario
name: duplicate-group
description: A pass just after a target group was created makes no second one, and a duplicate is collected.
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
  - fault: {reads: tagging, effect: stale, lag: 2m, for: 5m}
  - fault: {call: "lattice:CreateTargetGroup", effect: crashAfter, times: 1}
  - apply:
      - apiVersion: gateway.networking.k8s.io/v1
        kind: HTTPRoute
        metadata: {name: web}
        spec:
          parentRefs: [{name: mesh}]
          rules: [{backendRefs: [{name: web, port: 80}]}]
  - expect: {kind: LatticeTargetGroup, count: {max: 1}, for: 5m}
  - settle
  - request: {service: web-default, reaches: {labels: {app: web}}}
  - mark
  - apply:
      - kind: LatticeTargetGroup
        name: k8s-default-web-abcdefghij
        tags:
          application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0
          application-networking.k8s.aws/ClusterName: sim
          application-networking.k8s.aws/SourceTypeKey: HTTPRoute
          application-networking.k8s.aws/RouteName: web
          application-networking.k8s.aws/RouteNamespace: default
          application-networking.k8s.aws/ServiceName: web
          application-networking.k8s.aws/ServiceNamespace: default
          application-networking.k8s.aws/ProtocolVersion: HTTP1
  - expect: {kind: LatticeTargetGroup, name: k8s-default-web-abcdefghij, count: 0, within: 7m}
  - expect: {kind: LatticeTargetGroup, where: {service: web-default}, count: 1}
  - expect: {kind: Outage, count: 0}
