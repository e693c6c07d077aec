apiVersion: towtank/v1
kind: Scenario
name: endpoints on nodes that were cut off together stay though Kubernetes finds those silent in rounds, 5 s apart
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - scale: {name: web, replicas: 6}
  - settle
  - patch: {kind: Instance, name: default-1, with: {cutOff: true}}
  - wait: 5s
  - patch: {kind: Instance, name: default-2, with: {cutOff: true}}
  - patch: {kind: Instance, name: default-3, with: {cutOff: true}}
  - wait: 3m
  - expect: {kind: Call, where: {operation: DetachNetworkEndpoints}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: endpoints on nodes that were cut off together stay while those come back one after another
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - settle
  - patch: {kind: Instance, with: {cutOff: true}}
  - wait: 3m
  - patch: {kind: Instance, name: default-1, with: {cutOff: false}}
  - wait: 20s
  - patch: {kind: Instance, with: {cutOff: false}}
  - settle
  - expect: {kind: Call, where: {operation: DetachNetworkEndpoints}, count: 0}
