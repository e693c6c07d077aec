apiVersion: towtank/v1
kind: Scenario
name: "L24: a deleted route leaves nothing and goes only after its resources"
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
  - delete: {kind: HTTPRoute}
  - expect: {kind: HTTPRoute, count: 0, within: 10m}
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
  - settle
  - expect: {kind: HTTPRoute, count: 0}
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L24: a deleted route leaves nothing if it is still being created"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-to-web.yaml
  - expect: {kind: LatticeService, within: 2m}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: HTTPRoute, count: 0}
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L24: a deleted route leaves nothing if it cannot be built"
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
      metadata: {name: web, annotations: {application-networking.k8s.aws/rule-0-priority: soon}}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {backendRefs: [{name: web, port: 80}]}
          - {matches: [{queryParams: [{name: a, value: b}]}], backendRefs: [{name: api, port: 80}]}
  - settle
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: HTTPRoute, count: 0}
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L24: a deleted route leaves nothing if its backend is dual-stack"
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
  - controller: stop
  - patch: {kind: Service, name: web, with: {spec: {ipFamilyPolicy: RequireDualStack, ipFamilies: [IPv4, IPv6]}}}
  - delete: {kind: HTTPRoute}
  - controller: start
  - settle
  - expect: {kind: HTTPRoute, count: 0}
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L24: a deleted route leaves nothing if its Service and its network are gone"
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
  - delete: {kind: Service}
  - delete: {kind: ServiceNetwork}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: HTTPRoute, count: 0}
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L24: a deleted route leaves nothing if its service is gone already"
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
  - delete: {kind: LatticeService}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: HTTPRoute, count: 0}
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L24: a deleted route leaves nothing if its finalizer is torn off while the controller is down"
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
  - controller: stop
  - delete: {kind: HTTPRoute}
  - patch: {kind: HTTPRoute, with: {metadata: {finalizers: null}}}
  - controller: start
  - settle
  - expect: {kind: HTTPRoute, count: 0}
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L24: a deleted route leaves nothing and stays while its service cannot be deleted"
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
  - fault: {call: "lattice:DeleteService", effect: error, code: AccessDeniedException}
  - delete: {kind: HTTPRoute}
  - expect: {kind: HTTPRoute, for: 10m}
  - expect: {kind: Event, where: {type: Warning, reason: FailedDeployModel}, within: 5m}
  - heal
  - settle
  - expect: {kind: HTTPRoute, count: 0}
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L24: a deleted route leaves nothing and stays while tags cannot be read"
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
  - controller: stop
  - fault: {call: "*:GetResources", effect: error}
  - fault: {call: "lattice:ListTagsForResource", effect: error}
  - delete: {kind: HTTPRoute}
  - controller: start
  - expect: {kind: HTTPRoute, for: 10m}
  - heal
  - settle
  - expect: {kind: HTTPRoute, count: 0}
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
