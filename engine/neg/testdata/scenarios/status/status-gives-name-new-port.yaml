apiVersion: towtank/v1
kind: Scenario
name: the status gives a name to its new port while its only NEGs are in dropped zones
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply: {kind: ComputeZone, name: us-east1-b, failing: operations}
  - settings: {zone-mapping: {us-west-2a: us-east1-b}}
  - controller: crash
  - patch:
      kind: Service
      name: web
      with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"443":{"name":"web"}}}'}}}
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"443":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
      within: 1m
