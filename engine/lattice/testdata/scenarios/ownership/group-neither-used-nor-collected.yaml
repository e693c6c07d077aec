apiVersion: towtank/v1
kind: Scenario
name: "L25: a group is neither used nor collected if it is another cluster's"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - controller: stop
  - apply:
      kind: LatticeTargetGroup
      name: k8s-default-web-abcdefghij
      tags:
        application-networking.k8s.aws/ManagedBy: 111122223333/other/vpc-0fedcba9876543210
        application-networking.k8s.aws/ClusterName: other
        application-networking.k8s.aws/ServiceName: web
        application-networking.k8s.aws/ServiceNamespace: default
        application-networking.k8s.aws/SourceTypeKey: HTTPRoute
        application-networking.k8s.aws/ProtocolVersion: HTTP1
        application-networking.k8s.aws/RouteName: web
        application-networking.k8s.aws/RouteNamespace: default
  - apply: ../../manifests/route-to-web.yaml
  - wait: 1m
  - controller: start
  - settle
  - delete: {kind: HTTPRoute}
  - settle
  - wait: 10m
  - expect: {kind: LatticeTargetGroup, name: k8s-default-web-abcdefghij}
  - expect: {kind: Call, where: {operation: CreateTargetGroup}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L25: a group is neither used nor collected if another manages it under our cluster's name"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - controller: stop
  - apply:
      kind: LatticeTargetGroup
      name: k8s-default-web-abcdefghij
      tags:
        application-networking.k8s.aws/ManagedBy: 444455556666/sim/vpc-0123456789abcdef0
        application-networking.k8s.aws/ClusterName: sim
        application-networking.k8s.aws/ServiceName: web
        application-networking.k8s.aws/ServiceNamespace: default
        application-networking.k8s.aws/SourceTypeKey: HTTPRoute
        application-networking.k8s.aws/ProtocolVersion: HTTP1
        application-networking.k8s.aws/RouteName: web
        application-networking.k8s.aws/RouteNamespace: default
  - apply: ../../manifests/route-to-web.yaml
  - wait: 1m
  - controller: start
  - settle
  - delete: {kind: HTTPRoute}
  - settle
  - wait: 10m
  - expect: {kind: LatticeTargetGroup, name: k8s-default-web-abcdefghij}
  - expect: {kind: Call, where: {operation: CreateTargetGroup}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L25: a group is neither used nor collected if it has no tags"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - controller: stop
  - apply: {kind: LatticeTargetGroup, name: k8s-default-web-abcdefghij}
  - apply: ../../manifests/route-to-web.yaml
  - wait: 1m
  - controller: start
  - settle
  - delete: {kind: HTTPRoute}
  - settle
  - wait: 10m
  - expect: {kind: LatticeTargetGroup, name: k8s-default-web-abcdefghij}
  - expect: {kind: Call, where: {operation: CreateTargetGroup}, count: 1}
