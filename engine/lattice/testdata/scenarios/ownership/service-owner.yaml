apiVersion: towtank/v1
kind: Scenario
name: "L8: a service's owner is not disturbed by a route of another kind and the same name"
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
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec:
        gatewayClassName: lattice
        listeners:
          - {name: http, protocol: HTTP, port: 80}
          - {name: https, protocol: HTTPS, port: 443, tls: {mode: Terminate, certificateRefs: [{name: unused}]}}
  - settle
  - mark
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: GRPCRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: api, port: 80}]}]}
  - settle
  - expect: {kind: GRPCRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: Conflicted}]}]}}}
  - delete: {kind: GRPCRoute}
  - settle
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8: a service's owner is not disturbed by an override that names it, which gets the name once it is free"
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
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: api, annotations: {application-networking.k8s.aws/service-name-override: web-default}}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: api, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      name: api
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: Conflicted}]}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - delete: {kind: HTTPRoute, name: web}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: api}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8: a service's owner can be another cluster that came since the last resync, and then lets go"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - settle
  - apply:
      kind: LatticeService
      name: web-default
      tags:
        application-networking.k8s.aws/ManagedBy: 111122223333/other/vpc-0fedcba9876543210
        application-networking.k8s.aws/RouteName: web
        application-networking.k8s.aws/RouteNamespace: default
        application-networking.k8s.aws/RouteType: http
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: Conflicted}]}]}}}
  - expect: {kind: LatticeTargetGroup, count: 0}
  - delete: {kind: LatticeService}
  - expect: {kind: LatticeService, within: 6m}
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8: a service's owner changes when a takeover names it"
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
        application-networking.k8s.aws/ManagedBy: 111122223333/other/vpc-0fedcba9876543210
        application-networking.k8s.aws/RouteName: web
        application-networking.k8s.aws/RouteNamespace: default
        application-networking.k8s.aws/RouteType: http
  - apply: ../../manifests/route-to-web.yaml
  - wait: 1m
  - controller: start
  - settle
  - patch:
      kind: HTTPRoute
      with:
        metadata: {annotations: {application-networking.k8s.aws/allow-takeover-from: 111122223333/other/vpc-0fedcba9876543210}}
  - expect:
      kind: LatticeService
      where: {tags: {application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0}}
      within: 70s
  - settle
  - expect: {kind: Call, where: {operation: CreateService}, count: 0}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8: a service's owner stays when a takeover names someone else"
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
        application-networking.k8s.aws/ManagedBy: 111122223333/other/vpc-0fedcba9876543210
        application-networking.k8s.aws/RouteName: web
        application-networking.k8s.aws/RouteNamespace: default
        application-networking.k8s.aws/RouteType: http
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/allow-takeover-from: 111122223333/third/vpc-1}}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - wait: 1m
  - controller: start
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: Conflicted}]}]}}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8: a service's owner stays when a takeover names it, but the service is another route's"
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
        application-networking.k8s.aws/ManagedBy: 111122223333/other/vpc-0fedcba9876543210
        application-networking.k8s.aws/RouteName: shop
        application-networking.k8s.aws/RouteNamespace: default
        application-networking.k8s.aws/RouteType: http
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata:
        name: web
        annotations: {application-networking.k8s.aws/allow-takeover-from: 111122223333/other/vpc-0fedcba9876543210}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - wait: 1m
  - controller: start
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: Conflicted}]}]}}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8: a service's owner keeps what it has taken from us, when our route is deleted"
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
      kind: LatticeService
      name: web-default
      tags:
        application-networking.k8s.aws/ManagedBy: 111122223333/other/vpc-0fedcba9876543210
        application-networking.k8s.aws/RouteName: web
        application-networking.k8s.aws/RouteNamespace: default
        application-networking.k8s.aws/RouteType: http
  - delete: {kind: HTTPRoute}
  - wait: 20m
  - expect: {kind: LatticeService, where: {networks: [mesh]}}
  - expect: {kind: LatticeRule}
  - expect: {kind: HTTPRoute, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8: a service's owner is us, if it has none and the route asks for it"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - controller: stop
  - apply: {kind: LatticeService, name: web-default, tags: {team: a}}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/allow-takeover-from: unmanaged}}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - wait: 1m
  - controller: start
  - settle
  - expect: {kind: Call, where: {operation: CreateService}, count: 0}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - expect:
      kind: LatticeService
      where:
        tags:
          team: a
          application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0
          application-networking.k8s.aws/RouteName: web
          application-networking.k8s.aws/RouteNamespace: default
          application-networking.k8s.aws/RouteType: http
---
apiVersion: towtank/v1
kind: Scenario
name: "L8: a service's owner is not a route that is refused"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - controller: stop
  - patch: {kind: HTTPRoute, with: {metadata: {finalizers: null}}}
  - delete: {kind: HTTPRoute}
  - patch:
      kind: LatticeService
      with:
        tags:
          application-networking.k8s.aws/ManagedBy: null
          application-networking.k8s.aws/RouteName: null
          application-networking.k8s.aws/RouteNamespace: null
          application-networking.k8s.aws/RouteType: null
  - patch:
      kind: LatticeTargetGroup
      with: {tags: {application-networking.k8s.aws/ManagedBy: null, application-networking.k8s.aws/ClusterName: null}}
  - wait: 1m
  - controller: start
  - mark
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/allow-takeover-from: unmanaged}}
      spec: {hostnames: [other.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: api, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]}}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8: a service's owner is not a route that is being deleted"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - controller: stop
  - apply: {kind: LatticeService, name: web-default}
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
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - expect: {kind: LatticeService}
