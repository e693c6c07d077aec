apiVersion: towtank/v1
kind: Scenario
name: "N13: a Service's NEGs are not created twice when a reply is lost"
settings: {controllers: neg}
steps:
  - fault: {call: "compute:Insert", effect: lostReply, times: 3}
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - expect: {kind: Call, where: {operation: Insert}, count: 3}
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
name: "N13: a Service's NEGs take \"already exists\" for success once they prove to be ours"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - fault: {call: "compute:Get", effect: error, code: notFound, times: 3}
  - controller: crash
  - wait: 1m
  - expect: {kind: Event, where: {type: Warning}, count: 0}
  - settle
  - expect: {kind: Call, where: {operation: PatchService}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N13: a Service's NEGs are found when their operations cannot be read"
settings: {controllers: neg}
steps:
  - fault: {call: "compute:GetOperation", effect: error, code: forbidden}
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 3, within: 1m}
  - wait: 2m
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
  - expect: {kind: Call, where: {operation: Insert}, count: 3}
  - expect: {kind: Call, where: {operation: AttachNetworkEndpoints}, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "N13: a Service's NEGs are reported when their operations outlast the timeout"
settings: {timeout-create-zonal-neg-seconds: 20}
steps:
  - apply: {kind: ComputeProject, operationTime: 2m}
  - apply: ../../manifests/service-web-no-selector.yaml
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: SyncNetworkEndpointGroupFailed}, within: 1m}
  - settle
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
