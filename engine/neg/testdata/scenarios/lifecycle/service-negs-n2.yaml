apiVersion: towtank/v1
kind: Scenario
name: "N2: a Service's NEGs exist in every zone, pods or not, and bear both kinds of mark"
settings: {controllers: neg}
steps:
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: web, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{}}}'}}
      spec: {ports: [{name: http, port: 80}]}
  - settle
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"k8s1-1a2b3c4d-default-web-80-c937fc57"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
  - expect: {kind: Service, name: web, where: {metadata: {finalizers: [solutions.cloud.google.com/hybrid-neg]}}}
  - expect: {kind: Event, where: {type: Warning}, count: 0}
  - expect:
      kind: NEG
      name: k8s1-1a2b3c4d-default-web-80-c937fc57
      count: 3
      where:
        annotations: {created-by: k8s-hybrid-neg-controller, k8s-service: default/web}
        description: '{"cluster-uid":"1a2b3c4d","namespace":"default","service-name":"web","port":"80"}'
---
apiVersion: towtank/v1
kind: Scenario
name: "N2: a Service's NEGs exist for a port that is not in the spec"
settings: {controllers: neg}
steps:
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: web, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"81":{"name":"web"}}}'}}
      spec: {ports: [{name: http, port: 80}]}
  - settle
  - expect: {kind: NEG, name: web, count: 3}
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: ConfigError}, within: 1m}
---
apiVersion: towtank/v1
kind: Scenario
name: "N2: a Service's NEGs ignore ingress and unknown fields"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - patch:
      kind: Service
      name: web
      with:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg: '{"ingress":true,"colour":1,"exposed_ports":{"80":{"name":"web","size":2}}}'
  - settle
  - expect: {kind: Call, where: {write: true}, count: 0}
  - expect: {kind: Event, where: {type: Warning}, count: 0}
