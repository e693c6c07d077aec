apiVersion: towtank/v1
kind: Scenario
name: "N24: ownership passes from upstream for a generated name, with no status"
settings: {controllers: neg}
steps:
  - apply:
      - ../../manifests/web.yaml
      - kind: NEG
        name: k8s1-1a2b3c4d-default-web-80-c937fc57
        description: Kubernetes Service
        annotations: {created-by: k8s-hybrid-neg-controller, k8s-service: default/web}
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: web, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{}}}'}}
      spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: app}, {name: https, port: 443, targetPort: 8443}]}
  - settle
  - expect: {kind: Call, where: {operation: Insert}, count: 0}
  - expect: {kind: NetworkEndpoint, where: {port: 8080}, count: 3}
  - delete: {kind: Service, name: web}
  - settle
  - expect: {kind: NEG, count: 0}
  - expect: {kind: ConfigMap, name: towtank-adopted-negs, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: ownership covers a generated name with no description"
settings: {controllers: neg}
steps:
  - apply: [../../manifests/web.yaml, {kind: NEG, name: k8s1-1a2b3c4d-default-web-80-c937fc57}]
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: web, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{}}}'}}
      spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: app}, {name: https, port: 443, targetPort: 8443}]}
  - settle
  - expect: {kind: Call, where: {operation: Insert}, count: 0}
  - expect: {kind: NetworkEndpoint, where: {port: 8080}, count: 3}
  - delete: {kind: Service, name: web}
  - settle
  - expect: {kind: NEG, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: ownership covers what upstream forgot under a generated name"
settings: {controllers: neg}
steps:
  - apply:
      kind: NEG
      name: k8s1-1a2b3c4d-default-web-80-c937fc57
      description: Kubernetes Service
      annotations: {created-by: k8s-hybrid-neg-controller, k8s-service: default/web}
  - expect: {kind: NEG, count: 0, within: 135s}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: ownership does not cover what it forgot under a chosen one"
settings: {controllers: neg}
steps:
  - apply:
      kind: NEG
      name: web
      description: Kubernetes Service
      annotations: {created-by: k8s-hybrid-neg-controller, k8s-service: default/web}
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0, for: 10m}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: ownership passes from upstream for a name in the status"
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
  - controller: start
  - settle
  - expect: {kind: Call, where: {operation: Insert}, count: 0}
  - expect: {kind: Call, where: {operation: PatchService}, count: 0}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 3}
  - delete: {kind: Service, name: web}
  - settle
  - expect: {kind: NEG, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: ownership is not given by a status that names another cluster's NEG"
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
  - apply: {kind: NEG, name: web, description: '{"cluster-uid":"other","namespace":"default","service-name":"web","port":"80"}'}
  - controller: start
  - settle
  - expect: {kind: Service, name: web, where: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg-status: null}}}}
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: ownership is not given by a status that was copied from a cluster with generated names"
settings: {controllers: neg}
steps:
  - controller: stop
  - apply:
      - ../../manifests/web.yaml
      - kind: NEG
        name: k8s1-9f8e7d6c-default-web-80-df0eeb2c
        description: Kubernetes Service
        annotations: {created-by: k8s-hybrid-neg-controller, k8s-service: default/web}
      - {kind: NetworkEndpoint, neg: k8s1-9f8e7d6c-default-web-80-df0eeb2c, ip: 192.168.0.1}
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: web, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{}}}'}}
      spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: app}, {name: https, port: 443, targetPort: 8443}]}
  - patch:
      kind: Service
      name: web
      with:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"k8s1-9f8e7d6c-default-web-80-df0eeb2c"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
  - controller: start
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: k8s1-9f8e7d6c-default-web-80-df0eeb2c}, count: 1}
  - expect: {kind: NetworkEndpoint, where: {neg: k8s1-1a2b3c4d-default-web-80-c937fc57}, count: 3}
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"k8s1-1a2b3c4d-default-web-80-c937fc57"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: ownership is left on record for a namespace that is not served"
settings: {watch-namespace: default}
steps:
  - controller: stop
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: towtank-adopted-negs, namespace: kube-system}
      data: {us-west1-a.old: other/api}
  - controller: start
  - expect: {kind: Call, where: {write: true}, count: 0, for: 5m}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: ownership is not given by a status that lists the name in other zones only"
settings: {controllers: neg}
steps:
  - apply:
      - kind: NEG
        name: web
        zone: us-west1-a
        description: Kubernetes Service
        annotations: {created-by: k8s-hybrid-neg-controller, k8s-service: default/web}
      - {kind: NetworkEndpoint, neg: web, ip: 192.168.0.1}
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-b","us-west1-c"]}'
  - controller: crash
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 1, for: 10m}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: ownership outlasts the status, in a zone that could not be read"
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
  - apply: {kind: ComputeZone, name: us-west1-b, failing: calls}
  - patch:
      kind: Service
      name: web
      with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"443":{"name":"tls"}}}'}}}
  - controller: start
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"443":"tls"},"zones":["us-west1-a","us-west1-c"]}'
      within: 2m
  - controller: crash
  - wait: 1m
  - apply: {kind: ComputeZone, name: us-west1-b, failing: none}
  - settle
  - expect: {kind: NEG, name: web, count: 0}
  - expect: {kind: ConfigMap, name: towtank-adopted-negs, where: {data: null}}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: ownership outlasts the status, in a zone that the flags have dropped"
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
  - settings: {neg-zones: [us-west1-a]}
  - controller: start
  - settle
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a"]}'
  - controller: crash
  - wait: 1m
  - delete: {kind: BackendService}
  - expect: {kind: NEG, name: web, count: 1, within: 2m}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: ownership is not lost with the Service before it has been recorded"
settings: {neg-deletion-limit: 10s}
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
  - controller: start
  - settle
  - fault: {call: "kube:CreateConfigMap", effect: error}
  - delete: {kind: Service, name: web}
  - expect: {kind: Service, name: web, where: {metadata: {finalizers: [solutions.cloud.google.com/hybrid-neg]}}, for: 2m}
  - heal
  - expect: {kind: Service, name: web, count: 0, within: 15s}
  - expect: {kind: ConfigMap, name: towtank-adopted-negs, where: {data: {us-west1-a.web: default/web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: ownership passes to a Service that is made again, across restarts"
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
  - controller: start
  - settle
  - delete: {kind: Service, name: web}
  - expect: {kind: Service, name: web, count: 0, within: 32s}
  - controller: crash
  - wait: 1m
  - apply: ../../manifests/service-web.yaml
  - expect: {kind: NetworkEndpoint, where: {health: HEALTHY}, count: 3, within: 30s}
  - settle
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
  - expect: {kind: Call, where: {operation: Insert}, count: 0}
  - delete: {kind: Service, name: web}
  - expect: {kind: Service, name: web, count: 0, within: 32s}
  - controller: crash
  - delete: {kind: BackendService}
  - settle
  - expect: {kind: NEG, count: 0}
  - expect: {kind: ConfigMap, name: towtank-adopted-negs, where: {data: null}}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: ownership outlasts a Service whose limit ran out while the controller was down"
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
  - apply: {kind: ComputeZone, name: us-west1-b, failing: calls}
  - delete: {kind: Service, name: web}
  - wait: 5m
  - controller: start
  - expect: {kind: Service, name: web, count: 0, within: 5s}
  - controller: crash
  - wait: 1m
  - delete: {kind: BackendService}
  - apply: {kind: ComputeZone, name: us-west1-b, failing: none}
  - settle
  - expect: {kind: NEG, count: 0}
  - expect: {kind: ConfigMap, name: towtank-adopted-negs, where: {data: null}}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: ownership is recorded in time for many Services that are deleted at once"
settings: {controllers: neg}
steps:
  - controller: stop
  - apply:
      kind: Repeat
      count: 30
      items:
        - {kind: BackendService, name: edge-%n, negs: [web-%n]}
        - kind: NEG
          name: web-%n
          description: Kubernetes Service
          annotations: {created-by: k8s-hybrid-neg-controller, k8s-service: default/web-%n}
        - apiVersion: v1
          kind: Service
          metadata:
            name: web-%n
            finalizers: [solutions.cloud.google.com/hybrid-neg]
            annotations:
              solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web-%n"}}}'
              solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web-%n"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
          spec: {ports: [{name: http, port: 80}]}
  - controller: start
  - settle
  - delete: {kind: Service}
  - expect: {kind: Service, count: 0, within: 45s}
  - controller: crash
  - delete: {kind: BackendService}
  - settle
  - expect: {kind: NEG, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: ownership ends when a NEG is replaced under its name"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - delete: {kind: NEG}
  - apply: {kind: NEG, name: web, description: theirs}
  - apply: {kind: NetworkEndpoint, neg: web, ip: 192.168.0.1}
  - wait: 10m
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0}
  - expect: {kind: Service, name: web, where: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg-status: null}}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "N24: ownership goes whole to one of two Services that ask at once, and then to the other"
settings: {controllers: neg}
steps:
  - controller: stop
  - apply: ../../manifests/service-web-no-selector.yaml
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: zoo, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'}}
      spec: {ports: [{name: http, port: 80}]}
  - controller: start
  - settle
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
  - expect: {kind: Event, where: {type: Warning, object: Service/zoo}}
  - delete: {kind: Service, name: web}
  - settle
  - expect:
      kind: Service
      name: zoo
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
