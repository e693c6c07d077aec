apiVersion: towtank/v1
kind: Scenario
name: "N17: a NEG's endpoints are every address of the ready ones, and of those that do not say"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: one, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: http, port: 8080}]
      endpoints:
        - {addresses: [192.168.0.1, 192.168.0.2], conditions: {ready: true}}
        - {addresses: [192.168.0.3]}
        - {addresses: [192.168.0.4], conditions: {ready: false}}
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 3}
  - expect: {kind: NetworkEndpoint, where: {ip: 192.168.0.4}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N17: a NEG's endpoints lose a terminating pod at once"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - scale: {name: web, replicas: 2}
  - expect: {kind: Call, where: {operation: DetachNetworkEndpoints}, count: 1, within: 1s}
---
apiVersion: towtank/v1
kind: Scenario
name: "N17: a NEG's endpoints are the IPv4 ones of a dual-stack Service"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: web, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'}}
      spec:
        selector: {app: web}
        ports: [{name: http, port: 80, targetPort: app}, {name: https, port: 443, targetPort: 8443}]
        ipFamilyPolicy: RequireDualStack
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 3}
  - expect: {kind: Event, where: {type: Warning}, count: 0}
