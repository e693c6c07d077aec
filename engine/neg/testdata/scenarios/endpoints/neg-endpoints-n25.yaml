apiVersion: towtank/v1
kind: Scenario
name: "N25: a NEG's endpoints include one whose pod is gone, by default"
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
      endpoints: [{addresses: [192.168.0.1]}, {addresses: [192.168.0.9], targetRef: {kind: Pod, name: ghost}}]
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 2}
---
apiVersion: towtank/v1
kind: Scenario
name: "N25: a NEG's endpoints leave it out in degraded mode, which says so"
settings: {enable-degraded-mode: true}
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
      endpoints: [{addresses: [192.168.0.1]}, {addresses: [192.168.0.9], targetRef: {kind: Pod, name: ghost}}]
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: EnterDegradedMode}, within: 1m}
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 1}
  - apply: ../../manifests/slice-one-endpoint.yaml
  - expect: {kind: Event, where: {reason: ExitDegradedMode}, within: 1s}
---
apiVersion: towtank/v1
kind: Scenario
name: "N25: a NEG's endpoints leave out an address that is not its pod's"
settings: {enable-degraded-mode: true}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: ghost}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: one, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: http, port: 8080}]
      endpoints: [{addresses: [192.168.0.1]}, {addresses: [192.168.0.9], targetRef: {kind: Pod, name: ghost}}]
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: EnterDegradedMode}, within: 1m}
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "N25: a NEG's endpoints keep one whose pod only the cache lacks"
settings: {enable-degraded-mode: true}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - fault: {watch: Pod, effect: stale, for: 5m}
  - scale: {name: web, replicas: 4}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 4, within: 30s}
  - expect: {kind: Event, where: {type: Warning}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N25: a NEG's endpoints stay when they cannot be judged"
settings: {enable-degraded-mode: true}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - apply: ../../manifests/slice-one-endpoint.yaml
  - settle
  - mark
  - fault: {call: "kube:GetPod", effect: error}
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: one, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: http, port: 8080}]
      endpoints: [{addresses: [192.168.0.1]}, {addresses: [192.168.0.9], targetRef: {kind: Pod, name: ghost}}]
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0, for: 5m}
