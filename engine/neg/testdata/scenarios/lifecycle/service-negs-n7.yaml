apiVersion: towtank/v1
kind: Scenario
name: "N7: a Service's NEGs join the status only when they exist in the zones that it lists"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: ComputeZone, name: us-west1-b, failing: operations}
  - patch:
      kind: Service
      name: web
      with:
        metadata:
          annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"},"443":{"name":"tls"}}}'}
  - expect: {kind: NEG, name: tls, count: 2, within: 15s}
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
      for: 3m
  - apply: {kind: ComputeZone, name: us-west1-b, failing: none}
  - settle
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"443":"tls","80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
---
apiVersion: towtank/v1
kind: Scenario
name: "N7: a Service's NEGs stay in the status while their deletion fails"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - fault: {call: "compute:Delete", effect: error, code: forbidden}
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: null}}}}
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: SyncNetworkEndpointGroupFailed}, within: 1m}
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
      for: 5m
  - expect: {kind: Service, name: web, where: {metadata: {finalizers: [solutions.cloud.google.com/hybrid-neg]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "N7: a Service's NEGs are listed in all zones while in use, once the other ports' have gone"
settings: {neg-deletion-limit: 0s}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - patch:
      kind: Service
      name: web
      with:
        metadata:
          annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"},"443":{"name":"tls"}}}'}
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - settle
  - apply: {kind: ComputeZone, name: us-west1-b, failing: operations}
  - delete: {kind: Service, name: web}
  - settle
  - apply: {kind: ComputeZone, name: us-west1-b, failing: none}
  - settle
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
---
apiVersion: towtank/v1
kind: Scenario
name: "N7: a Service's NEGs stay in the status while nothing can be read after a restart"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - fault: {call: "compute:*", effect: error, code: backendError}
  - controller: crash
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
      for: 5m
