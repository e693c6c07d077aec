apiVersion: towtank/v1
kind: Scenario
name: "L11: tags are upstream's"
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
  - expect:
      kind: LatticeService
      name: web-default
      where:
        tags:
          application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0
          application-networking.k8s.aws/RouteName: web
          application-networking.k8s.aws/RouteNamespace: default
          application-networking.k8s.aws/RouteType: http
  - expect:
      kind: LatticeTargetGroup
      where:
        tags:
          application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0
          application-networking.k8s.aws/ClusterName: sim
          application-networking.k8s.aws/ServiceName: web
          application-networking.k8s.aws/ServiceNamespace: default
          application-networking.k8s.aws/SourceTypeKey: HTTPRoute
          application-networking.k8s.aws/ProtocolVersion: HTTP1
          application-networking.k8s.aws/RouteName: web
          application-networking.k8s.aws/RouteNamespace: default
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: tags follow the annotation, on service and group"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/tags: 'team=a, tier=1'}}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: LatticeService, where: {tags: {team: a, tier: '1'}}}
  - expect: {kind: LatticeTargetGroup, where: {tags: {team: a, tier: '1'}}}
  - controller: stop
  - patch: {kind: HTTPRoute, with: {metadata: {annotations: {application-networking.k8s.aws/tags: team=b}}}}
  - controller: start
  - settle
  - expect: {kind: LatticeService, where: {tags: {team: b, tier: null}}}
  - expect: {kind: LatticeTargetGroup, where: {tags: {team: b, tier: null}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: tags that are reserved cannot be set"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata:
        name: web
        annotations: {application-networking.k8s.aws/tags: 'application-networking.k8s.aws/ManagedBy=me,aws:cost=1,team=a'}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: LatticeService
      where: {tags: {team: a, application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0, 'aws:cost': null}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: tags of third parties survive"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/tags: team=a}}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - patch: {kind: LatticeService, with: {tags: {audit: done}}}
  - patch: {kind: LatticeTargetGroup, with: {tags: {audit: done}}}
  - wait: 6m
  - patch: {kind: HTTPRoute, with: {metadata: {annotations: {application-networking.k8s.aws/tags: null}}}}
  - settle
  - expect: {kind: LatticeService, where: {tags: {audit: done, team: null}}}
  - expect: {kind: LatticeTargetGroup, where: {tags: {audit: done, team: null}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: tags fit beside the controller's own, up to 40"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata:
        name: web
        annotations:
          application-networking.k8s.aws/tags: 'k=v,kx=v,kxx=v,kxxx=v,kxxxx=v,kxxxxx=v,kxxxxxx=v,kxxxxxxx=v,kxxxxxxxx=v,kxxxxxxxxx=v,kxxxxxxxxxx=v,kxxxxxxxxxxx=v,kxxxxxxxxxxxx=v,kxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v'
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "True", reason: Accepted}
                - {type: Programmed, status: "True", reason: Programmed}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: tags that cannot fit are refused"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata:
        name: web
        annotations:
          application-networking.k8s.aws/tags: 'k=v,kx=v,kxx=v,kxxx=v,kxxxx=v,kxxxxx=v,kxxxxxx=v,kxxxxxxx=v,kxxxxxxxx=v,kxxxxxxxxx=v,kxxxxxxxxxx=v,kxxxxxxxxxxx=v,kxxxxxxxxxxxx=v,kxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v,kxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=v'
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]}}
