apiVersion: towtank/v1
kind: Scenario
name: "N8: a Service's NEGs cost one update for the finalizer and one for the status, and none after a restart"
settings: {controllers: neg}
steps:
  - apply:
      apiVersion: v1
      kind: Service
      metadata:
        name: web
        annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"},"443":{"name":"tls"}}}'}
      spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: app}, {name: https, port: 443, targetPort: 8443}]}
  - settle
  - expect: {kind: Call, where: {operation: PatchService}, count: 2}
  - mark
  - controller: crash
  - expect: {kind: Call, where: {write: true}, count: 0, for: 10m}
---
apiVersion: towtank/v1
kind: Scenario
name: "N8: a Service's NEGs are not created before the finalizer is there"
settings: {controllers: neg}
steps:
  - fault: {call: "kube:PatchService", effect: error}
  - apply: ../../manifests/service-web-no-selector.yaml
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0, for: 2m}
---
apiVersion: towtank/v1
kind: Scenario
name: "N8: a Service's NEGs report a Service that cannot be updated"
settings: {controllers: neg}
steps:
  - fault: {call: "kube:PatchService", effect: error, code: Forbidden}
  - apply: ../../manifests/service-web-no-selector.yaml
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: SyncNetworkEndpointGroupFailed}, within: 1m}
---
apiVersion: towtank/v1
kind: Scenario
name: "N8: a Service's NEGs get their status and finalizer back"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - patch:
      kind: Service
      name: web
      with: {metadata: {finalizers: null, annotations: {solutions.cloud.google.com/hybrid-neg-status: null}}}
  - settle
  - expect: {kind: Service, name: web, where: {metadata: {finalizers: [solutions.cloud.google.com/hybrid-neg]}}}
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0}
