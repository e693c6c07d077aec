apiVersion: towtank/v1
kind: Scenario
name: "L18: one endpoint change costs at most 3 calls on a route of 1 rule, when a pod ends"
settings: {follow-gateway-api: false}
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
        rules: [{matches: [{path: {type: PathPrefix, value: /1/}}], backendRefs: [{name: web, port: 80}]}]
  - settle
  - controller: crash
  - wait: 90s
  - mark
  - scale: {name: web, replicas: 1}
  - wait: 20s
  - expect: {kind: Call, where: {api: lattice}, count: {min: 1, max: 3}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L18: one endpoint change costs at most 3 calls on a route of 1 rule, when a pod starts"
settings: {follow-gateway-api: false}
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
        rules: [{matches: [{path: {type: PathPrefix, value: /1/}}], backendRefs: [{name: web, port: 80}]}]
  - settle
  - controller: crash
  - wait: 90s
  - mark
  - scale: {name: web, replicas: 3}
  - wait: 20s
  - expect: {kind: Call, where: {api: lattice}, count: {min: 1, max: 3}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L18: one endpoint change costs at most 3 calls on a route of 10, when a pod ends"
settings: {follow-gateway-api: false}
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
        rules:
          - {matches: [{path: {type: PathPrefix, value: /1/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /2/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /3/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /4/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /5/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /6/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /7/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /8/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /9/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /10/}}], backendRefs: [{name: web, port: 80}]}
  - settle
  - controller: crash
  - wait: 90s
  - mark
  - scale: {name: web, replicas: 1}
  - wait: 20s
  - expect: {kind: Call, where: {api: lattice}, count: {min: 1, max: 3}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L18: one endpoint change costs at most 3 calls on a route of 10, when a pod starts"
settings: {follow-gateway-api: false}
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
        rules:
          - {matches: [{path: {type: PathPrefix, value: /1/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /2/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /3/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /4/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /5/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /6/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /7/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /8/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /9/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /10/}}], backendRefs: [{name: web, port: 80}]}
  - settle
  - controller: crash
  - wait: 90s
  - mark
  - scale: {name: web, replicas: 3}
  - wait: 20s
  - expect: {kind: Call, where: {api: lattice}, count: {min: 1, max: 3}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 1}
