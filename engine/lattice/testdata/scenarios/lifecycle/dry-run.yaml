apiVersion: towtank/v1
kind: Scenario
name: a dry run writes nothing, and logs the first step of each change once
settings: {dry-run: true, default-service-network: fallback}
x-spec:
  traceCounts:
    "dry run: would create target group": 1
    "dry run: would delete target group": 1
    "dry run: would create service network": 1
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      kind: LatticeTargetGroup
      name: k8s-default-api-abcdefghij
      tags:
        application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0
        application-networking.k8s.aws/ClusterName: sim
        application-networking.k8s.aws/ServiceName: api
        application-networking.k8s.aws/ServiceNamespace: default
        application-networking.k8s.aws/SourceTypeKey: HTTPRoute
        application-networking.k8s.aws/ProtocolVersion: HTTP1
        application-networking.k8s.aws/RouteName: gone
        application-networking.k8s.aws/RouteNamespace: default
  - apply: ../../manifests/route-to-web.yaml
  - wait: 1h
  - expect: {kind: Call, where: {write: true}, count: 0}
  - expect: {kind: HTTPRoute, where: {metadata: {finalizers: []}}}
  - expect: {kind: LatticeTargetGroup, count: 1}
