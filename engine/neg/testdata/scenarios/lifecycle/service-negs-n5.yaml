apiVersion: towtank/v1
kind: Scenario
name: "N5: a Service's NEGs are created before others are deleted"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - patch:
      kind: Service
      name: web
      with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"443":{"name":"tls"}}}'}}}
  - expect: {kind: Call, where: {operation: DetachNetworkEndpoints}, within: 15s}
  - expect: {kind: NEG, name: tls, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "N5: a Service's NEGs stay when their name moves to another port"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - patch:
      kind: Service
      name: web
      with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"443":{"name":"web"}}}'}}}
  - settle
  - expect: {kind: Call, where: {operation: Delete}, count: 0}
  - expect: {kind: Call, where: {operation: Insert}, count: 0}
  - expect: {kind: NetworkEndpoint, where: {port: 8443}, count: 3}
  - expect: {kind: NetworkEndpoint, where: {port: 8080}, count: 0}
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"443":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
---
apiVersion: towtank/v1
kind: Scenario
name: "N5: a Service's NEGs serve on after a change of zones, until the new ones do"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply: {kind: ComputeProject, operationTime: 10s}
  - wait: 1m
  - settings: {zone-mapping: {us-west-2a: us-east1-b}}
  - controller: crash
  - expect: {kind: NEG, name: web, count: 4, within: 30s}
  - wait: 1m
  - expect: {kind: NetworkEndpoint, where: {zone: us-east1-b, health: HEALTHY}, count: 3}
  - expect: {kind: Call, where: {operation: DetachNetworkEndpoints}, count: 0}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 3, within: 1m}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N5: a Service's NEGs serve on for as long as the new ones fail, and lose the pods that end"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply: {kind: ComputeZone, name: us-east1-b, failing: operations}
  - settle
  - settings: {zone-mapping: {us-west-2a: us-east1-b}}
  - controller: crash
  - expect: {kind: NetworkEndpoint, where: {health: HEALTHY}, count: 3, for: 1h}
  - settle
  - scale: {name: web, replicas: 2}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 2, within: 12s}
  - apply: {kind: ComputeZone, name: us-east1-b, failing: none}
  - settle
  - expect: {kind: NetworkEndpoint, where: {zone: us-east1-b}, count: 2}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 2}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N5: a Service's NEGs serve on until the new ones have passed a slow first check"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - settle
  - apply: {kind: BackendService, name: edge, firstCheck: 4m}
  - settings: {zone-mapping: {us-west-2a: us-east1-b}}
  - controller: crash
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 3}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N5: a Service's NEGs serve on until Envoy's backend service has the new ones"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web], checks: envoy, zones: [us-west1-a, us-west1-b, us-west1-c]}
  - settle
  - settings: {zone-mapping: {us-west-2a: us-east1-b}}
  - controller: crash
  - wait: 1m
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: SyncNetworkEndpointGroupFailed}, within: 1m}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 6, for: 1h}
  - apply: {kind: BackendService, name: edge, zones: null}
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 3}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N5: a Service's NEGs go by health if backend services cannot be listed"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web], zones: [us-west1-a, us-west1-b, us-west1-c]}
  - settle
  - fault: {call: "compute:ListBackendServices", effect: error, code: forbidden}
  - settings: {zone-mapping: {us-west-2a: us-east1-b}}
  - controller: crash
  - expect: {kind: NetworkEndpoint, where: {health: HEALTHY}, count: 3, for: 1h}
  - apply: {kind: BackendService, name: edge, zones: null}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 3, within: 3m}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N5: a Service's NEGs wait only 10 minutes for new ones that fail if nothing uses them"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: ComputeZone, name: us-east1-b, failing: operations}
  - settings: {zone-mapping: {us-west-2a: us-east1-b}}
  - controller: crash
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 3, for: 10m}
  - expect: {kind: NEG, count: 0, within: 1m}
