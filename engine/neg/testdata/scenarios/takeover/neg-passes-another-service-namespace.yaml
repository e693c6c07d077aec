apiVersion: towtank/v1
kind: Scenario
name: a NEG passes to another Service of its namespace when its own lets go, with no outage
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec: {containers: [{name: web, image: web}]}
  - settle
  - mark
  - apply: ../../manifests/service-green-same-neg.yaml
  - settle
  - mark
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: null}}}}
  - settle
  - expect: {kind: NetworkEndpoint, labels: {app: green}, where: {health: HEALTHY}, count: 1}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 1}
  - expect: {kind: Outage, count: 0}
  - expect: {kind: Event, where: {reason: SyncNetworkEndpointGroupFailed}, count: 0}
  - expect:
      kind: Service
      name: green
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
  - expect: {kind: Service, name: web, where: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg-status: null}}}}
  - expect: {kind: Service, name: web, where: {metadata: {finalizers: []}}}
  - expect: {kind: Call, where: {operation: Insert}, count: 0}
  - expect: {kind: Call, where: {operation: Delete}, count: 0}
  - expect: {kind: Event, where: {reason: TakeOver, object: Service/green}, count: 3}
  - expect: {kind: ConfigMap, name: towtank-adopted-negs, where: {data: {us-west1-a.web: 'default/green, made for web'}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a NEG passes to another Service of its namespace when its own is deleted, which then waits for nothing
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec: {containers: [{name: web, image: web}]}
  - settle
  - mark
  - apply: ../../manifests/service-green-same-neg.yaml
  - settle
  - mark
  - delete: {kind: Service, name: web}
  - expect: {kind: Service, name: web, count: 0, within: 5s}
  - settle
  - expect: {kind: NetworkEndpoint, labels: {app: green}, where: {health: HEALTHY}, count: 1}
  - expect: {kind: Outage, count: 0}
  - expect: {kind: Event, where: {reason: SyncNetworkEndpointGroupFailed}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a NEG passes to another Service of its namespace when both are edited together, in the other order
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec: {containers: [{name: web, image: web}]}
  - settle
  - mark
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: null}}}}
  - apply: ../../manifests/service-green-same-neg.yaml
  - settle
  - expect: {kind: NetworkEndpoint, labels: {app: green}, where: {health: HEALTHY}, count: 1}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a NEG passes to another Service of its namespace when it has been emptied
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec: {containers: [{name: web, image: web}]}
  - settle
  - mark
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: null}}}}
  - settle
  - mark
  - apply: ../../manifests/service-green-same-neg.yaml
  - expect: {kind: NetworkEndpoint, labels: {app: green}, where: {health: HEALTHY}, count: 1, within: 30s}
  - settle
  - expect:
      kind: Service
      name: green
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
  - expect: {kind: Service, name: web, where: {metadata: {finalizers: []}}}
  - expect: {kind: Event, where: {type: Warning, object: Service/green}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a NEG passes to another Service of its namespace when its own has long gone
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec: {containers: [{name: web, image: web}]}
  - settle
  - mark
  - delete: {kind: Service, name: web}
  - settle
  - controller: crash
  - wait: 10m
  - apply: ../../manifests/service-green-same-neg.yaml
  - expect: {kind: NetworkEndpoint, labels: {app: green}, where: {health: HEALTHY}, count: 1, within: 30s}
---
apiVersion: towtank/v1
kind: Scenario
name: a NEG passes to another Service of its namespace when all of that happens with the controller down
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec: {containers: [{name: web, image: web}]}
  - settle
  - mark
  - controller: stop
  - delete: {kind: Service, name: web}
  - apply: ../../manifests/service-green-same-neg.yaml
  - controller: start
  - settle
  - expect: {kind: NetworkEndpoint, labels: {app: green}, where: {health: HEALTHY}, count: 1}
  - expect: {kind: Outage, count: 0}
  - expect: {kind: Service, name: web, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a NEG passes to another Service of its namespace and keeps the old endpoints until a new one is healthy, across a restart
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec: {containers: [{name: web, image: web}]}
  - settle
  - mark
  - apply: ../../manifests/service-green-same-neg.yaml
  - settle
  - mark
  - apply: {kind: App, name: green, labels: {app: green}, healthy: false}
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: null}}}}
  - wait: 2m
  - controller: crash
  - wait: 5m
  - expect: {kind: NetworkEndpoint, where: {health: HEALTHY}, count: 3}
  - apply: {kind: App, name: green, labels: {app: green}, healthy: true}
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 1}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a NEG passes to another Service of its namespace and stays there after a restart, though the first asks again
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec: {containers: [{name: web, image: web}]}
  - settle
  - mark
  - apply: ../../manifests/service-green-same-neg.yaml
  - settle
  - mark
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: null}}}}
  - settle
  - mark
  - controller: stop
  - patch:
      kind: Service
      name: web
      with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'}}}
  - controller: start
  - settle
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0}
  - expect: {kind: Service, name: web, where: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg-status: null}}}}
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: SyncNetworkEndpointGroupFailed}, within: 1m}
---
apiVersion: towtank/v1
kind: Scenario
name: a NEG passes to another Service of its namespace and back again
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec: {containers: [{name: web, image: web}]}
  - settle
  - mark
  - apply: ../../manifests/service-green-same-neg.yaml
  - settle
  - mark
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: null}}}}
  - settle
  - mark
  - patch:
      kind: Service
      name: web
      with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'}}}
  - delete: {kind: Service, name: green}
  - settle
  - controller: crash
  - settle
  - expect: {kind: NetworkEndpoint, where: {port: 8080}, count: 3}
  - expect: {kind: NetworkEndpoint, labels: {app: green}, count: 0}
  - expect: {kind: Outage, count: 0}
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
name: a NEG passes to another Service of its namespace and is collected when both have gone
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec: {containers: [{name: web, image: web}]}
  - settle
  - mark
  - apply: ../../manifests/service-green-same-neg.yaml
  - settle
  - mark
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: null}}}}
  - settle
  - mark
  - delete: {kind: Service, name: web}
  - delete: {kind: Service, name: green}
  - settle
  - controller: crash
  - delete: {kind: BackendService}
  - settle
  - expect: {kind: NEG, count: 0}
  - expect: {kind: ConfigMap, name: towtank-adopted-negs, where: {data: null}}
---
apiVersion: towtank/v1
kind: Scenario
name: a NEG passes to another Service of its namespace if upstream made it
settings: {controllers: neg}
steps:
  - controller: stop
  - apply:
      - ../../manifests/web.yaml
      - kind: NEG
        name: web
        description: Kubernetes Service
        annotations: {created-by: k8s-hybrid-neg-controller, k8s-service: default/web}
  - apply: ../../manifests/service-web.yaml
  - patch:
      kind: Service
      name: web
      with:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
  - patch: {kind: Service, name: web, with: {metadata: {finalizers: [solutions.cloud.google.com/hybrid-neg]}}}
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec: {containers: [{name: web, image: web}]}
  - controller: start
  - settle
  - apply: ../../manifests/service-green-same-neg.yaml
  - delete: {kind: Service, name: web}
  - settle
  - controller: crash
  - settle
  - expect: {kind: NetworkEndpoint, labels: {app: green}, where: {health: HEALTHY}, count: 1}
  - expect:
      kind: Service
      name: green
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
  - expect: {kind: Outage, count: 0}
  - delete: {kind: Service, name: green}
  - delete: {kind: BackendService}
  - settle
  - expect: {kind: NEG, count: 0}
  - expect: {kind: ConfigMap, name: towtank-adopted-negs, where: {data: null}}
---
apiVersion: towtank/v1
kind: Scenario
name: a NEG passes to another Service of its namespace if its name is a generated one
settings: {controllers: neg}
steps:
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: web, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{}}}'}}
      spec: {ports: [{name: http, port: 80}]}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec: {containers: [{name: web, image: web}]}
  - apply: {kind: BackendService, name: edge, negs: [k8s1-1a2b3c4d-default-web-80-c937fc57]}
  - settle
  - apply:
      apiVersion: v1
      kind: Service
      metadata:
        name: green
        annotations:
          solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"k8s1-1a2b3c4d-default-web-80-c937fc57"}}}'
      spec: {selector: {app: green}, ports: [{port: 80}]}
  - delete: {kind: Service, name: web}
  - settle
  - controller: crash
  - settle
  - expect: {kind: NetworkEndpoint, labels: {app: green}, where: {health: HEALTHY}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: a NEG passes to another Service of its namespace if it serves in a dropped zone
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec: {containers: [{name: web, image: web}]}
  - settle
  - mark
  - apply: ../../manifests/service-green-same-neg.yaml
  - settle
  - mark
  - apply: {kind: ComputeZone, name: us-east1-b, failing: operations}
  - settings: {zone-mapping: {us-west-2a: us-east1-b}}
  - controller: crash
  - wait: 2m
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: null}}}}
  - expect: {kind: NetworkEndpoint, where: {health: HEALTHY}, count: 3, for: 5m}
  - apply: {kind: ComputeZone, name: us-east1-b, failing: none}
  - settle
  - expect: {kind: NetworkEndpoint, labels: {app: green}, where: {health: HEALTHY}, count: 1}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a NEG passes to another Service of its namespace when a dead process's record lands late, though its own has asked again
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec: {containers: [{name: web, image: web}]}
  - settle
  - mark
  - apply: ../../manifests/service-green-same-neg.yaml
  - settle
  - mark
  - fault: {call: "kube:CreateConfigMap", effect: crashInFlight, by: 20s, times: 1}
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: null}}}}
  - wait: 500ms
  - patch:
      kind: Service
      name: web
      with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'}}}
  - wait: 3m
  - settle
  - mark
  - controller: crash
  - settle
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a NEG passes to another Service of its namespace only once that is recorded; meanwhile it loses only the pods that end
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec: {containers: [{name: web, image: web}]}
  - settle
  - mark
  - apply: ../../manifests/service-green-same-neg.yaml
  - settle
  - mark
  - fault: {call: "kube:CreateConfigMap", effect: error}
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: null}}}}
  - expect: {kind: Event, where: {type: Warning, object: Service/green}, within: 1m}
  - scale: {name: web, replicas: 2}
  - wait: 3m
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 2}
  - expect: {kind: NetworkEndpoint, labels: {app: green}, count: 0}
  - heal
  - settle
  - expect: {kind: NetworkEndpoint, labels: {app: green}, where: {health: HEALTHY}, count: 1}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 1}
