apiVersion: towtank/v1
kind: Scenario
name: "L8: a route is Conflicted, and creates nothing, while the service of its name is another cluster's"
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
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: Conflicted}]}]}}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: HTTPRoute, count: 0}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8: a route is Conflicted, and creates nothing, while the service of its name has no tags"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - controller: stop
  - apply: {kind: LatticeService, name: web-default}
  - apply: ../../manifests/route-to-web.yaml
  - wait: 1m
  - controller: start
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: Conflicted}]}]}}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: HTTPRoute, count: 0}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8: a route is Conflicted, and creates nothing, while the service of its name is another tool's"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - controller: stop
  - apply: {kind: LatticeService, name: web-default, tags: {made-by: terraform}}
  - apply: ../../manifests/route-to-web.yaml
  - wait: 1m
  - controller: start
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: Conflicted}]}]}}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: HTTPRoute, count: 0}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L8: a route is Conflicted, and creates nothing, while the service of its name is another cluster's, for another route"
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
        application-networking.k8s.aws/RouteType: grpc
  - apply: ../../manifests/route-to-web.yaml
  - wait: 1m
  - controller: start
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: Conflicted}]}]}}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: HTTPRoute, count: 0}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
