apiVersion: towtank/v1
kind: Scenario
name: "N14: a Service's NEGs are emptied before they are deleted"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - delete: {kind: Service, name: web}
  - expect: {kind: Call, where: {operation: Delete}, count: 3, within: 15s}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N14: a Service's NEGs are not created in order to be emptied"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - delete: {kind: NEG}
  - delete: {kind: Service, name: web}
  - expect: {kind: Service, name: web, count: 0, within: 30s}
  - expect: {kind: Call, where: {operation: Insert}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N14: a Service's NEGs are filled again if they are wanted again while in use"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: null}}}}
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: SyncNetworkEndpointGroupFailed}, within: 1m}
  - patch:
      kind: Service
      name: web
      with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'}}}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 3, within: 25s}
  - expect: {kind: Call, where: {operation: Insert}, count: 0}
