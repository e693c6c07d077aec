apiVersion: towtank/v1
kind: Scenario
name: "N6: a Service's NEGs are created in all zones and for all ports at once"
settings: {controllers: neg}
steps:
  - apply: {kind: ComputeProject, operationTime: 10s}
  - apply:
      apiVersion: v1
      kind: Service
      metadata:
        name: web
        annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"},"443":{"name":"tls"}}}'}
      spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: app}, {name: https, port: 443, targetPort: 8443}]}
  - expect: {kind: NEG, count: 6, within: 11s}
---
apiVersion: towtank/v1
kind: Scenario
name: "N6: a Service's NEGs are not held up by another port"
settings: {controllers: neg}
steps:
  - apply: {kind: NEG, name: tls}
  - apply:
      apiVersion: v1
      kind: Service
      metadata:
        name: web
        annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"},"443":{"name":"tls"}}}'}
      spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: app}, {name: https, port: 443, targetPort: 8443}]}
  - settle
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
