apiVersion: towtank/v1
kind: Scenario
name: "N22: a NEG's endpoints are repaired within 5 minutes of a change outside"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - delete: {kind: NetworkEndpoint, where: {zone: us-west1-b}}
  - apply: {kind: NetworkEndpoint, neg: web, ip: 192.168.0.1}
  - wait: 5m
  - expect: {kind: NetworkEndpoint, where: {ip: 192.168.0.1}, count: 0}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "N22: a NEG's endpoints get no second operation while one is in flight"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - apply: {kind: ComputeProject, operationTime: 20s}
  - apply: ../../manifests/slice-one-endpoint.yaml
  - wait: 1s
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: one, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: http, port: 8080}]
      endpoints: [{addresses: [192.168.0.2]}]
  - wait: 15s
  - expect: {kind: Call, where: {operation: AttachNetworkEndpoints}, count: 2}
  - expect: {kind: Call, where: {operation: DetachNetworkEndpoints}, count: 0}
  - settle
  - expect: {kind: Call, where: {operation: DetachNetworkEndpoints}, count: 1}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "N22: a NEG's endpoints do not wait for another's draining"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web], drainingTimeout: 20m}
  - apply: ../../manifests/slice-one-endpoint.yaml
  - settle
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: one, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: http, port: 8080}]
      endpoints: [{addresses: [192.168.0.2]}]
  - expect: {kind: NetworkEndpoint, where: {ip: 192.168.0.2}, count: 1, within: 11s}
  - settle
  - expect: {kind: Call, where: {operation: DetachNetworkEndpoints}, count: 1}
  - expect: {kind: Event, where: {reason: AttachFailed}, count: 0}
  - expect: {kind: Event, where: {reason: DetachFailed}, count: 0}
  - expect: {kind: Event, where: {reason: SyncNetworkEndpointGroupFailed}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N22: a NEG's endpoints get no second detach because one poll of the first is lost"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web], checks: envoy, drainingTimeout: 5m}
  - apply: ../../manifests/slice-one-endpoint.yaml
  - settle
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: one, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: http, port: 8080}]
      endpoints: []
  - wait: 3m
  - fault: {call: "compute:GetOperation", effect: lostReply, times: 1}
  - settle
  - expect: {kind: Call, where: {operation: DetachNetworkEndpoints}, count: 1}
  - expect: {kind: Event, where: {reason: AttachFailed}, count: 0}
  - expect: {kind: Event, where: {reason: DetachFailed}, count: 0}
  - expect: {kind: Event, where: {reason: SyncNetworkEndpointGroupFailed}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N22: a NEG's endpoints do not wait for workers that a slow zone holds"
settings: {neg-max-concurrent-reconciles: 3}
steps:
  - apply:
      apiVersion: v1
      kind: Service
      metadata:
        name: web
        annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"},"81":{},"82":{},"83":{}}}'}
      spec: {ports: [{name: http, port: 80}, {name: a, port: 81}, {name: b, port: 82}, {name: c, port: 83}]}
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: one, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: http, port: 8080}]
      endpoints: []
  - settle
  - apply: {kind: ComputeZone, name: us-west1-b, failing: calls}
  - controller: crash
  - wait: 7s
  - mark
  - apply: ../../manifests/slice-one-endpoint.yaml
  - expect: {kind: Call, where: {operation: AttachNetworkEndpoints}, within: 3s}
---
apiVersion: towtank/v1
kind: Scenario
name: "N22: a NEG's endpoints take back one that is wanted again while it drains"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web], drainingTimeout: 20m}
  - apply: ../../manifests/slice-one-endpoint.yaml
  - settle
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: one, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: http, port: 8080}]
      endpoints: []
  - wait: 1m
  - apply: ../../manifests/slice-one-endpoint.yaml
  - expect: {kind: NetworkEndpoint, where: {health: DRAINING}, count: 0, within: 12s}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 1, for: 25m}
---
apiVersion: towtank/v1
kind: Scenario
name: "N22: a NEG's endpoints take back one that Envoy drains, after a restart"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web], checks: envoy, drainingTimeout: 20m}
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: one, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: http, port: 8080}]
      endpoints: [{addresses: [192.168.0.1]}, {addresses: [192.168.0.2]}]
  - settle
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: one, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: http, port: 8080}]
      endpoints: [{addresses: [192.168.0.1], conditions: {ready: false}}, {addresses: [192.168.0.2]}]
  - wait: 1m
  - controller: stop
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: one, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: http, port: 8080}]
      endpoints: [{addresses: [192.168.0.1]}, {addresses: [192.168.0.2]}]
  - mark
  - controller: start
  - expect: {kind: Call, where: {operation: AttachNetworkEndpoints}, count: 1, within: 3s}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 2, for: 25m}
  - expect: {kind: Call, where: {operation: AttachNetworkEndpoints}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "N22: a NEG's endpoints do so if its detach lands after the restart"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web], checks: envoy, drainingTimeout: 20m}
  - apply: ../../manifests/slice-one-endpoint.yaml
  - settle
  - fault: {call: "compute:DetachNetworkEndpoints", effect: crashInFlight, by: 30s, times: 1}
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: one, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: http, port: 8080}]
      endpoints: [{addresses: [192.168.0.1], conditions: {ready: false}}]
  - wait: 1s
  - apply: ../../manifests/slice-one-endpoint.yaml
  - mark
  - expect: {kind: Call, where: {operation: AttachNetworkEndpoints}, count: 1, within: 70s}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 1, for: 25m}
---
apiVersion: towtank/v1
kind: Scenario
name: "N22: a NEG's endpoints do so if the reply to its detach is lost"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web], checks: envoy, drainingTimeout: 20m}
  - apply: ../../manifests/slice-one-endpoint.yaml
  - settle
  - wait: 1m
  - fault: {call: "compute:DetachNetworkEndpoints", effect: lostReply, times: 1}
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: one, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: http, port: 8080}]
      endpoints: [{addresses: [192.168.0.1], conditions: {ready: false}}]
  - wait: 1s
  - apply: ../../manifests/slice-one-endpoint.yaml
  - mark
  - expect: {kind: Call, where: {operation: AttachNetworkEndpoints}, count: 1, within: 40s}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 1, for: 25m}
---
apiVersion: towtank/v1
kind: Scenario
name: "N22: a NEG's endpoints are left alone after a restart where Envoy checks and nothing drains"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web], checks: envoy, drainingTimeout: 20m}
  - apply: ../../manifests/slice-one-endpoint.yaml
  - settle
  - mark
  - controller: crash
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0, for: 10m}
  - expect: {kind: Call, where: {operation: ListOperations}, count: 2}
---
apiVersion: towtank/v1
kind: Scenario
name: "N22: a NEG's endpoints leave with no failure though some have left already"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: one, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: http, port: 8080}]
      endpoints: [{addresses: [192.168.0.1]}, {addresses: [192.168.0.2]}]
  - settle
  - delete: {kind: NetworkEndpoint, where: {ip: 192.168.0.1}}
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: one, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: http, port: 8080}]
      endpoints: []
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 0, within: 15s}
  - settle
  - expect: {kind: Event, where: {reason: AttachFailed}, count: 0}
  - expect: {kind: Event, where: {reason: DetachFailed}, count: 0}
  - expect: {kind: Event, where: {reason: SyncNetworkEndpointGroupFailed}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N22: a NEG's endpoints are not detached on the word of a stale cache"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - fault: {watch: EndpointSlice, effect: stale, for: 10m}
  - apply: ../../manifests/slice-one-endpoint.yaml
  - apply: {kind: NetworkEndpoint, neg: web, ip: 192.168.0.1, port: 8080}
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0, for: 9m}
---
apiVersion: towtank/v1
kind: Scenario
name: "N22: a NEG's endpoints fill a NEG to its limit, and report the rest"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - apply: {kind: ComputeProject, endpointsPerNEG: 2}
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: one, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: http, port: 8080}]
      endpoints: [{addresses: [192.168.0.1, 192.168.0.2, 192.168.0.3]}]
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: AttachFailed}, within: 1m}
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 2}
