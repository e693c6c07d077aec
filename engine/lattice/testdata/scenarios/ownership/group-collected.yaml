apiVersion: towtank/v1
kind: Scenario
name: "L25: a group is collected if its route is gone"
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
        application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0
        application-networking.k8s.aws/ClusterName: sim
        application-networking.k8s.aws/ServiceName: web
        application-networking.k8s.aws/ServiceNamespace: default
        application-networking.k8s.aws/SourceTypeKey: HTTPRoute
        application-networking.k8s.aws/ProtocolVersion: HTTP1
        application-networking.k8s.aws/RouteName: gone
        application-networking.k8s.aws/RouteNamespace: default
  - wait: 1m
  - controller: start
  - settle
  - expect: {kind: LatticeTargetGroup, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L25: a group is collected if it appears late, in a cluster without any Gateway"
steps:
  - wait: 5m
  - apply:
      kind: LatticeTargetGroup
      name: k8s-default-web-abcdefghij
      tags:
        application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0
        application-networking.k8s.aws/ClusterName: sim
        application-networking.k8s.aws/ServiceName: web
        application-networking.k8s.aws/ServiceNamespace: default
        application-networking.k8s.aws/SourceTypeKey: HTTPRoute
        application-networking.k8s.aws/ProtocolVersion: HTTP1
        application-networking.k8s.aws/RouteName: gone
        application-networking.k8s.aws/RouteNamespace: default
  - wait: 7m
  - expect: {kind: LatticeTargetGroup, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L25: a group is collected if its export is gone"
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
        application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0
        application-networking.k8s.aws/ClusterName: sim
        application-networking.k8s.aws/ServiceName: web
        application-networking.k8s.aws/ServiceNamespace: default
        application-networking.k8s.aws/SourceTypeKey: ServiceExport
        application-networking.k8s.aws/ProtocolVersion: HTTP1
  - wait: 1m
  - controller: start
  - settle
  - expect: {kind: LatticeTargetGroup, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L25: a group is collected if its route no longer wants it"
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
  - apply: ../../manifests/route-to-api.yaml
  - settle
  - expect: {kind: LatticeTargetGroup, count: 1}
  - expect: {kind: LatticeTarget, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L25: a group is collected if it is a duplicate"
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
      name: k8s-default-web-klmnopqrst
      tags:
        application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0
        application-networking.k8s.aws/ClusterName: sim
        application-networking.k8s.aws/ServiceName: web
        application-networking.k8s.aws/ServiceNamespace: default
        application-networking.k8s.aws/SourceTypeKey: HTTPRoute
        application-networking.k8s.aws/ProtocolVersion: HTTP1
        application-networking.k8s.aws/RouteName: web
        application-networking.k8s.aws/RouteNamespace: default
  - apply:
      kind: LatticeService
      name: web-default
      tags:
        application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0
        application-networking.k8s.aws/RouteName: web
        application-networking.k8s.aws/RouteNamespace: default
        application-networking.k8s.aws/RouteType: http
  - apply:
      kind: LatticeTargetGroup
      name: k8s-default-web-abcdefghij
      tags:
        application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0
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
  - expect: {kind: LatticeTargetGroup, count: 1}
  - expect: {kind: Call, where: {operation: CreateTargetGroup}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L25: a group is collected if it is a duplicate of one in use, which stays"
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
  - apply:
      kind: LatticeTargetGroup
      name: k8s-default-web-klmnopqrst
      tags:
        application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0
        application-networking.k8s.aws/ClusterName: sim
        application-networking.k8s.aws/ServiceName: web
        application-networking.k8s.aws/ServiceNamespace: default
        application-networking.k8s.aws/SourceTypeKey: HTTPRoute
        application-networking.k8s.aws/ProtocolVersion: HTTP1
        application-networking.k8s.aws/RouteName: web
        application-networking.k8s.aws/RouteNamespace: default
  - expect: {kind: LatticeTargetGroup, name: k8s-default-web-klmnopqrst, count: 0, within: 7m}
  - expect: {kind: Call, where: {operation: BatchUpdateRule}, count: 0}
  - expect: {kind: Call, where: {operation: DeregisterTargets}, count: 0}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L25: a group is collected but not if it is wanted again while it drains"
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
  - apply: ../../manifests/route-to-api.yaml
  - expect: {kind: LatticeTarget, where: {state: DRAINING}, within: 5m}
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - expect: {kind: LatticeTargetGroup, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L25: a group is collected but not on the word of a cache that has missed its route"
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
  - fault: {watch: HTTPRoute, effect: stale, for: 20m}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: api}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: api, port: 80}]}]}
  - apply:
      kind: LatticeTargetGroup
      name: k8s-default-web-klmnopqrst
      tags:
        application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0
        application-networking.k8s.aws/ClusterName: sim
        application-networking.k8s.aws/ServiceName: api
        application-networking.k8s.aws/ServiceNamespace: default
        application-networking.k8s.aws/SourceTypeKey: HTTPRoute
        application-networking.k8s.aws/ProtocolVersion: HTTP1
        application-networking.k8s.aws/RouteName: api
        application-networking.k8s.aws/RouteNamespace: default
  - expect: {kind: LatticeTargetGroup, name: k8s-default-web-klmnopqrst, for: 15m}
