apiVersion: towtank/v1
kind: Scenario
name: "N9: a Service's NEGs outlast a config that cannot be read, and go on following the pods"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{'}}}}
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: ConfigError}, within: 1m}
  - scale: {name: web, replicas: 4}
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 4}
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
name: "N9: a Service's NEGs report a config whose only field is unknown"
settings: {controllers: neg}
steps:
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: web, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{}}'}}
      spec: {ports: [{name: http, port: 80}]}
  - patch:
      kind: Service
      name: web
      with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{"ingress":true}'}}}
  - settle
  - expect: {kind: Event, where: {type: Warning}, count: 0}
  - patch:
      kind: Service
      name: web
      with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposedPorts":{"80":{}}}'}}}
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: ConfigError}, within: 1m}
---
apiVersion: towtank/v1
kind: Scenario
name: "N9: a Service's NEGs are not held up by a port whose name is invalid"
settings: {controllers: neg}
steps:
  - apply:
      apiVersion: v1
      kind: Service
      metadata:
        name: web
        annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"},"443":{"name":"Bad_Name"}}}'}
      spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: app}, {name: https, port: 443, targetPort: 8443}]}
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: ConfigError}, within: 1m}
  - settle
  - expect: {kind: Call, where: {operation: Insert}, count: 3}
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
name: "N9: a Service's NEGs are not shared by two ports"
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
          annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"},"443":{"name":"web"}}}'}
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: ConfigError}, within: 1m}
  - settle
  - expect: {kind: Call, where: {write: true}, count: 0}
