apiVersion: towtank/v1
kind: Scenario
name: requests move to a new group only once it is healthy for a rule's new backend
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - mark
  - apply: {kind: LatticeTiming, registrationDelay: 1m}
  - apply: ../../manifests/route-to-api.yaml
  - expect: {kind: LatticeRule, where: {weights: [0]}, within: 2m}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - controller: crash
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: api}}}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: requests move to a new group only once it is healthy for a new rule that takes some of another's
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - mark
  - apply: {kind: LatticeTiming, registrationDelay: 1m}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /api}}], backendRefs: [{name: api, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - expect: {kind: LatticeRule, where: {weights: [0]}, within: 2m}
  - request: {service: web-default, path: /api, reaches: {labels: {app: web}}}
  - controller: crash
  - settle
  - request: {service: web-default, path: /api, reaches: {labels: {app: api}}}
  - expect: {kind: Outage, count: 0}
