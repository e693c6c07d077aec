apiVersion: towtank/v1
kind: Scenario
name: a detached route's service is deleted with its route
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
  - patch: {kind: Gateway, name: mesh, with: {spec: {gatewayClassName: slip}}}
  - settle
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: HTTPRoute, count: 0}
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a detached route's service is deleted after a day, however often the controller restarts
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
  - patch: {kind: Gateway, name: mesh, with: {spec: {gatewayClassName: slip}}}
  - wait: 12h
  - controller: crash
  - wait: 11h59m
  - expect: {kind: LatticeService, where: {status: ACTIVE, networks: []}, count: 1}
  - expect: {kind: LatticeService, count: 0, within: 5m}
  - settle
  - expect: {kind: LatticeTargetGroup, count: 0}
  - expect: {kind: HTTPRoute, where: {metadata: {finalizers: []}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a detached route's service is deleted a whole day after the last slip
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
  - patch: {kind: Gateway, name: mesh, with: {spec: {gatewayClassName: slip}}}
  - wait: 20h
  - patch: {kind: Gateway, name: mesh, with: {spec: {gatewayClassName: lattice}}}
  - settle
  - patch: {kind: Gateway, name: mesh, with: {spec: {gatewayClassName: slip}}}
  - wait: 20h
  - expect: {kind: LatticeService, where: {status: ACTIVE, networks: []}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: a detached route's service is deleted at once, with no retention
settings: {detached-service-retention: 0s}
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
  - patch: {kind: Gateway, name: mesh, with: {spec: {gatewayClassName: slip}}}
  - settle
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
  - expect: {kind: HTTPRoute, where: {metadata: {finalizers: []}}}
