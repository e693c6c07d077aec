apiVersion: towtank/v1
kind: Scenario
name: a NEG does not pass while its Service's config cannot be read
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
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{'}}}}
  - settle
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0}
  - expect: {kind: NetworkEndpoint, labels: {app: green}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a NEG does not pass to a Service of another namespace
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
  - apply:
      apiVersion: v1
      kind: Service
      metadata:
        name: green
        namespace: other
        annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'}
      spec: {ports: [{name: http, port: 80}]}
  - delete: {kind: Service, name: web}
  - settle
  - expect: {kind: Event, where: {reason: TakeOver}, count: 0}
  - expect: {kind: ConfigMap, name: towtank-adopted-negs, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a NEG does not pass from another cluster, whatever is on record
settings: {controllers: neg}
steps:
  - controller: stop
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec: {containers: [{name: web, image: web}]}
  - apply: ../../manifests/service-green-same-neg.yaml
  - apply: {kind: NEG, name: web, description: '{"cluster-uid":"other","namespace":"default","service-name":"web","port":"80"}'}
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: towtank-adopted-negs, namespace: kube-system}
      data: {us-west1-a.web: 'default/green, made for web'}
  - controller: start
  - settle
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0}
  - expect: {kind: ConfigMap, name: towtank-adopted-negs, where: {data: null}}
