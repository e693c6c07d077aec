apiVersion: towtank/v1
kind: Scenario
name: "L1: a change made outside is mended within 5 min, and the time that creation takes a rule"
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
  - delete: {kind: LatticeRule}
  - expect: {kind: LatticeRule, within: 305s}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L1: a change made outside is mended within 5 min, and the time that creation takes a listener"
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
  - delete: {kind: LatticeListener}
  - expect: {kind: LatticeListener, within: 305s}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L1: a change made outside is mended within 5 min, and the time that creation takes the targets"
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
  - delete: {kind: LatticeTarget}
  - expect: {kind: LatticeTarget, within: 305s}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L1: a change made outside is mended within 5 min, and the time that creation takes the service"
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
  - expect: {kind: LatticeService, within: 6m}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
