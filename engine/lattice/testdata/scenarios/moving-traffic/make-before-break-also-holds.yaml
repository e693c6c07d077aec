apiVersion: towtank/v1
kind: Scenario
name: make before break also holds for a rule that gives way to a wider one
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules: [{matches: [{path: {type: PathPrefix, value: /shop}}], backendRefs: [{name: web, port: 80}]}]
  - settle
  - mark
  - apply: ../../manifests/route-to-api.yaml
  - settle
  - expect: {kind: Outage, count: 0}
  - request: {service: web-default, path: /shop, reaches: {labels: {app: api}}}
  - expect: {kind: LatticeRule, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break also holds with no wait for a rule that gets no request
settings: {follow-gateway-api: false}
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: {kind: App, name: api, labels: {app: api}, healthy: false}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /shop}}], backendRefs: [{name: api, port: 80}]}
  - settle
  - mark
  - wait: 40m
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break also holds for a new name, though a network that the last service lacks too is missing
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/gateway-edge.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}, {name: edge}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - mark
  - patch: {kind: HTTPRoute, with: {metadata: {annotations: {application-networking.k8s.aws/service-name-override: front}}}}
  - settle
  - expect: {kind: LatticeService, count: 1}
  - expect: {kind: LatticeService, name: front}
  - expect: {kind: Outage, count: 0}
