apiVersion: towtank/v1
kind: Scenario
name: "N23: a Service's NEGs are collected after a Service whose finalizer was taken off while the controller was down"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - controller: stop
  - patch: {kind: Service, name: web, with: {metadata: {finalizers: null}}}
  - delete: {kind: Service, name: web}
  - controller: start
  - expect: {kind: NEG, count: 0, within: 30s}
---
apiVersion: towtank/v1
kind: Scenario
name: "N23: a Service's NEGs are collected within the resync interval when they turn up"
settings: {controllers: neg}
steps:
  - wait: 10s
  - apply:
      kind: NEG
      name: stray
      description: '{"cluster-uid":"1a2b3c4d","namespace":"default","service-name":"gone","port":"80"}'
  - expect: {kind: NEG, count: 0, within: 135s}
---
apiVersion: towtank/v1
kind: Scenario
name: "N23: a Service's NEGs are not collected on the word of a stale cache"
settings: {controllers: neg}
steps:
  - wait: 10s
  - fault: {watch: Service, effect: stale, for: 10m}
  - apply: ../../manifests/service-web-no-selector.yaml
  - apply:
      kind: NEG
      name: web
      description: '{"cluster-uid":"1a2b3c4d","namespace":"default","service-name":"web","port":"80"}'
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0, for: 9m}
---
apiVersion: towtank/v1
kind: Scenario
name: "N23: a Service's NEGs hold their Service for as long as they are in use, if there is no limit"
settings: {neg-deletion-limit: 0s}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - delete: {kind: Service, name: web}
  - expect: {kind: Service, name: web, where: {metadata: {finalizers: [solutions.cloud.google.com/hybrid-neg]}}, for: 2h}
  - delete: {kind: BackendService}
  - expect: {kind: Service, name: web, count: 0, within: 75s}
  - expect: {kind: NEG, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N23: a Service's NEGs pass to a new Service of the same name"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - delete: {kind: Service, name: web}
  - expect: {kind: Service, name: web, count: 0, within: 32s}
  - wait: 1s
  - mark
  - apply: ../../manifests/service-web.yaml
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 3}
  - expect: {kind: Call, where: {operation: Insert}, count: 0}
  - expect: {kind: Event, where: {reason: SyncNetworkEndpointGroupFailed}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N23: a Service's NEGs pass to it at once while a deletion is about to be refused"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply: {kind: ComputeProject, lateRefusal: true, operationTime: 5s}
  - delete: {kind: Service, name: web}
  - wait: 10m
  - mark
  - expect: {kind: Call, where: {operation: Delete}, within: 1m}
  - apply: ../../manifests/service-web.yaml
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 3, within: 15s}
---
apiVersion: towtank/v1
kind: Scenario
name: "N23: a Service's NEGs pass to it while they drain"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web], drainingTimeout: 20m}
  - settle
  - delete: {kind: Service, name: web}
  - expect: {kind: Service, name: web, count: 0, within: 32s}
  - expect: {kind: Event, where: {type: Warning, object: Service/web}, within: 1s}
  - apply: ../../manifests/service-web.yaml
  - expect: {kind: NetworkEndpoint, where: {health: HEALTHY}, count: 3, within: 30s}
---
apiVersion: towtank/v1
kind: Scenario
name: "N23: a Service's NEGs outlive their Service in a zone that fails, and go when it works again"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: ComputeZone, name: us-west1-b, failing: calls}
  - delete: {kind: Service, name: web}
  - expect: {kind: Service, name: web, count: 0, within: 32s}
  - controller: crash
  - expect: {kind: NEG, name: web, count: 1, for: 10m}
  - apply: {kind: ComputeZone, name: us-west1-b, failing: none}
  - expect: {kind: NEG, count: 0, within: 3m}
---
apiVersion: towtank/v1
kind: Scenario
name: "N23: a Service's NEGs pass to a new Service in a zone that failed to delete them"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: ComputeZone, name: us-west1-b, failing: operations}
  - delete: {kind: Service, name: web}
  - expect: {kind: Service, name: web, count: 0, within: 32s}
  - apply: ../../manifests/service-web.yaml
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 3, within: 30s}
  - apply: {kind: ComputeZone, name: us-west1-b, failing: none}
  - settle
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
  - expect: {kind: Call, where: {operation: Insert}, count: 2}
