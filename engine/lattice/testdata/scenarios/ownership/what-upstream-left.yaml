apiVersion: towtank/v1
kind: Scenario
name: "L8, L17: what upstream left is adopted"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - controller: stop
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
  - expect: {kind: Call, where: {operation: CreateService}, count: 0}
  - expect: {kind: Call, where: {operation: CreateTargetGroup}, count: 0}
  - expect: {kind: Call, where: {operation: DeleteTargetGroup}, count: 0}
  - expect: {kind: LatticeTargetGroup, name: k8s-default-web-abcdefghij, where: {service: web-default}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8, L17: what upstream left is adopted without the tagging API"
settings: {disable-tagging-service-api: true}
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - controller: stop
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
  - expect: {kind: Call, where: {operation: CreateService}, count: 0}
  - expect: {kind: Call, where: {operation: CreateTargetGroup}, count: 0}
  - expect: {kind: Call, where: {operation: DeleteTargetGroup}, count: 0}
  - expect: {kind: LatticeTargetGroup, name: k8s-default-web-abcdefghij, where: {service: web-default}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - expect: {kind: Call, where: {api: tagging}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8, L17: what upstream left is adopted although the tagging API lags"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - controller: stop
  - fault: {reads: tagging, effect: stale, lag: 5m}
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
  - controller: start
  - settle
  - expect: {kind: Call, where: {operation: CreateService}, count: 0}
  - expect: {kind: Call, where: {operation: CreateTargetGroup}, count: 0}
  - expect: {kind: Call, where: {operation: DeleteTargetGroup}, count: 0}
  - expect: {kind: LatticeTargetGroup, name: k8s-default-web-abcdefghij, where: {service: web-default}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8, L17: what upstream left is adopted for an export"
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
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceExport
      metadata: {name: web, annotations: {application-networking.k8s.aws/federation: amazon-vpc-lattice}}
      spec: {exportedPorts: []}
  - wait: 1m
  - controller: start
  - settle
  - expect: {kind: Call, where: {operation: CreateTargetGroup}, count: 0}
  - expect: {kind: LatticeTarget, where: {group: k8s-default-web-abcdefghij, port: 8080}, count: 2}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8, L17: what upstream left is replaced if its protocol is not the one wanted"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - controller: stop
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: TargetGroupPolicy
      metadata: {name: web}
      spec: {targetRef: {group: '', kind: Service, name: web}, protocol: HTTPS}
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
  - expect: {kind: LatticeTargetGroup, where: {protocol: HTTPS}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8, L17: what upstream left serves one port, where a route names two of a Service"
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
        application-networking.k8s.aws/RouteName: web
        application-networking.k8s.aws/RouteNamespace: default
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /admin}}], backendRefs: [{name: web, port: 90}]}
          - {backendRefs: [{name: web, port: 80}]}
  - wait: 1m
  - controller: start
  - settle
  - request: {service: web-default, path: /admin, reaches: {port: 9090}}
  - request: {service: web-default, reaches: {port: 8080}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8, L17: what upstream left keeps its port when the route gains a second"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - controller: stop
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
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /admin}}], backendRefs: [{name: web, port: 90}]}
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - expect: {kind: Call, where: {operation: CreateTargetGroup}, count: 1}
  - expect: {kind: Call, where: {operation: DeleteTargetGroup}, count: 0}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8, L17: what upstream left loses departing targets before its route can be read"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - controller: stop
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
  - controller: stop
  - patch: {kind: LatticeTargetGroup, with: {tags: {application-networking.k8s.aws/Backend: null}}}
  - wait: 1m
  - fault: {call: "lattice:*Listener*", effect: error}
  - controller: start
  - wait: 30s
  - scale: {name: web, replicas: 1}
  - expect: {kind: LatticeTarget, where: {state: DRAINING}, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8, L17: what upstream left gains targets while its route cannot be read"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - controller: stop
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
  - controller: stop
  - patch: {kind: LatticeTargetGroup, with: {tags: {application-networking.k8s.aws/Backend: null}}}
  - wait: 1m
  - fault: {call: "lattice:*Listener*", effect: error}
  - controller: start
  - wait: 30s
  - scale: {name: web, replicas: 3}
  - expect: {kind: LatticeTarget, count: 3, within: 10s}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8, L17: what upstream left gains targets while the account's services cannot be listed"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - controller: stop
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
  - controller: stop
  - patch: {kind: LatticeTargetGroup, with: {tags: {application-networking.k8s.aws/Backend: null}}}
  - wait: 1m
  - fault: {call: "lattice:ListServices", effect: error}
  - controller: start
  - wait: 30s
  - scale: {name: web, replicas: 3}
  - expect: {kind: LatticeTarget, count: 3, within: 10s}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8, L17: what upstream left goes with a route that was being deleted"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - controller: stop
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
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, finalizers: [httproute.k8s.aws/resources]}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - delete: {kind: HTTPRoute}
  - wait: 1m
  - controller: start
  - settle
  - expect: {kind: HTTPRoute, count: 0}
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
