apiVersion: towtank/v1
kind: Scenario
name: "N20: a NEG's endpoints are tried again after an operation that failed"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - apply: {kind: ComputeZone, name: us-west1-a, failing: operations}
  - apply: ../../manifests/slice-one-endpoint.yaml
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: AttachFailed}, within: 1m}
  - wait: 10m
  - expect: {kind: Call, where: {operation: AttachNetworkEndpoints}, count: {min: 5, max: 15}}
  - apply: {kind: ComputeZone, name: us-west1-a, failing: none}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 1, within: 140s}
---
apiVersion: towtank/v1
kind: Scenario
name: "N20: a NEG's endpoints are not attached again after a throttled attach if they have come meanwhile"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - fault: {call: "compute:AttachNetworkEndpoints", effect: throttle}
  - apply: ../../manifests/slice-one-endpoint.yaml
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: AttachFailed}, within: 1m}
  - apply: {kind: NetworkEndpoint, neg: web, ip: 192.168.0.1, port: 8080}
  - wait: 15s
  - heal
  - mark
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0, for: 10m}
---
apiVersion: towtank/v1
kind: Scenario
name: "N20: a NEG's endpoints are reported when they cannot be detached"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - fault: {call: "compute:DetachNetworkEndpoints", effect: error, code: invalid}
  - scale: {name: web, replicas: 2}
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: DetachFailed}, within: 1m}
---
apiVersion: towtank/v1
kind: Scenario
name: "N20: a NEG's endpoints bring back no NEG of a Service that is being deleted"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - patch: {kind: Service, name: web, with: {metadata: {finalizers: [solutions.cloud.google.com/hybrid-neg, example.com/other]}}}
  - delete: {kind: Service, name: web}
  - settle
  - apply: ../../manifests/slice-one-endpoint.yaml
  - settle
  - expect: {kind: Call, where: {operation: Insert}, count: 0}
