apiVersion: towtank/v1
kind: Scenario
name: "L1: at rest nothing is written"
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
  - wait: 20m
  - expect: {kind: Call, where: {write: true}, count: 0}
  - expect: {kind: Event, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L1: at rest a restart writes nothing"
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
  - controller: crash
  - wait: 10m
  - expect: {kind: Call, where: {write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L1: at rest a route that comes and goes unseen is a no-op"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - settle
  - controller: stop
  - apply: ../../manifests/route-to-web.yaml
  - delete: {kind: HTTPRoute}
  - controller: start
  - settle
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - expect: {kind: Event, where: {type: Warning}, count: 0}
