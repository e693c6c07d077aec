apiVersion: towtank/v1
kind: Scenario
name: "N24: a NEG that is not ours is neither used nor deleted another cluster's"
settings: {controllers: neg}
steps:
  - apply:
      - ../../manifests/web.yaml
      - {kind: NEG, name: web, description: '{"cluster-uid":"other","namespace":"default","service-name":"web","port":"80"}'}
  - apply: ../../manifests/service-web.yaml
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: SyncNetworkEndpointGroupFailed}, within: 1m}
  - settle
  - expect: {kind: Service, name: web, where: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg-status: null}}}}
  - delete: {kind: Service, name: web}
  - expect: {kind: Service, name: web, count: 0, within: 5s}
  - settle
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0}
  - expect: {kind: NEG, name: web, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: a NEG that is not ours is neither used nor deleted that of a cluster whose id begins alike"
settings: {controllers: neg}
steps:
  - apply:
      - ../../manifests/web.yaml
      - {kind: NEG, name: web, description: '{"cluster-uid":"1a2b3c4d-2","namespace":"default","service-name":"web","port":"80"}'}
  - apply: ../../manifests/service-web.yaml
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: SyncNetworkEndpointGroupFailed}, within: 1m}
  - settle
  - expect: {kind: Service, name: web, where: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg-status: null}}}}
  - delete: {kind: Service, name: web}
  - expect: {kind: Service, name: web, count: 0, within: 5s}
  - settle
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0}
  - expect: {kind: NEG, name: web, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: a NEG that is not ours is neither used nor deleted one of a chosen name with no description"
settings: {controllers: neg}
steps:
  - apply: [../../manifests/web.yaml, {kind: NEG, name: web, description: ''}]
  - apply: ../../manifests/service-web.yaml
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: SyncNetworkEndpointGroupFailed}, within: 1m}
  - settle
  - expect: {kind: Service, name: web, where: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg-status: null}}}}
  - delete: {kind: Service, name: web}
  - expect: {kind: Service, name: web, count: 0, within: 5s}
  - settle
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0}
  - expect: {kind: NEG, name: web, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: a NEG that is not ours is neither used nor deleted one described in words"
settings: {controllers: neg}
steps:
  - apply: [../../manifests/web.yaml, {kind: NEG, name: web, description: made by hand}]
  - apply: ../../manifests/service-web.yaml
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: SyncNetworkEndpointGroupFailed}, within: 1m}
  - settle
  - expect: {kind: Service, name: web, where: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg-status: null}}}}
  - delete: {kind: Service, name: web}
  - expect: {kind: Service, name: web, count: 0, within: 5s}
  - settle
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0}
  - expect: {kind: NEG, name: web, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: a NEG that is not ours is neither used nor deleted upstream's, for another Service"
settings: {controllers: neg}
steps:
  - apply:
      - ../../manifests/web.yaml
      - kind: NEG
        name: web
        description: Kubernetes Service
        annotations: {created-by: k8s-hybrid-neg-controller, k8s-service: default/api}
  - apply: ../../manifests/service-web.yaml
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: SyncNetworkEndpointGroupFailed}, within: 1m}
  - settle
  - expect: {kind: Service, name: web, where: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg-status: null}}}}
  - delete: {kind: Service, name: web}
  - expect: {kind: Service, name: web, count: 0, within: 5s}
  - settle
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0}
  - expect: {kind: NEG, name: web, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: a NEG that is not ours is neither used nor deleted upstream's, of a chosen name that the status lacks"
settings: {controllers: neg}
steps:
  - apply:
      - ../../manifests/web.yaml
      - kind: NEG
        name: web
        description: Kubernetes Service
        annotations: {created-by: k8s-hybrid-neg-controller, k8s-service: default/web}
  - apply: ../../manifests/service-web.yaml
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: SyncNetworkEndpointGroupFailed}, within: 1m}
  - settle
  - expect: {kind: Service, name: web, where: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg-status: null}}}}
  - delete: {kind: Service, name: web}
  - expect: {kind: Service, name: web, count: 0, within: 5s}
  - settle
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0}
  - expect: {kind: NEG, name: web, count: 3}
