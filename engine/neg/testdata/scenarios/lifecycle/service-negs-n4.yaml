apiVersion: towtank/v1
kind: Scenario
name: "N4: a Service's NEGs go with their entry"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - patch:
      kind: Service
      name: web
      with:
        metadata:
          annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"},"443":{"name":"tls"}}}'}
  - settle
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"443":"tls","80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
  - patch:
      kind: Service
      name: web
      with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"443":{"name":"tls"}}}'}}}
  - settle
  - expect: {kind: NEG, name: web, count: 0}
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"443":"tls"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
  - expect: {kind: Service, name: web, where: {metadata: {finalizers: [solutions.cloud.google.com/hybrid-neg]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "N4: a Service's NEGs go with the map"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{}'}}}}
  - settle
  - expect: {kind: NEG, count: 0}
  - expect: {kind: Service, name: web, where: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg-status: null}}}}
  - expect: {kind: Service, name: web, where: {metadata: {finalizers: []}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "N4: a Service's NEGs go with the annotation"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: null}}}}
  - settle
  - expect: {kind: NEG, count: 0}
  - expect: {kind: Service, name: web, where: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg-status: null}}}}
  - expect: {kind: Service, name: web, where: {metadata: {finalizers: []}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "N4: a Service's NEGs go with both annotations, removed while the controller is down"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - controller: stop
  - patch:
      kind: Service
      name: web
      with:
        metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: null, solutions.cloud.google.com/hybrid-neg-status: null}}
  - controller: start
  - expect: {kind: Service, name: web, where: {metadata: {finalizers: [solutions.cloud.google.com/hybrid-neg]}}, for: 1s}
  - expect: {kind: Service, name: web, where: {metadata: {finalizers: []}}, within: 1m}
  - expect: {kind: NEG, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N4: a Service's NEGs leave a status key that is no port"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - patch:
      kind: Service
      name: web
      with:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web","http":"odd"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
  - patch:
      kind: Service
      name: web
      with:
        metadata:
          annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"},"443":{"name":"tls"}}}'}
  - settle
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"443":"tls","80":"web","http":"odd"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
