apiVersion: towtank/v1
kind: Scenario
name: a dry run writes nothing, and logs the first step of each change once
settings: {dry-run: true, controllers: neg}
x-spec:
  traceCounts:
    "dry run: would create": 3
    "dry run: would attach endpoint": 3
    "dry run: would delete": 1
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
  - patch:
      kind: Service
      name: web
      with:
        metadata:
          annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"},"443":{"name":"tls"}}}'}
  - controller: start
  - apply:
      kind: NEG
      name: stray
      zone: us-west1-a
      description: '{"cluster-uid":"1a2b3c4d","namespace":"default","service-name":"gone","port":"80"}'
  - wait: 1h
  - expect: {kind: Call, where: {write: true}, count: 0}
