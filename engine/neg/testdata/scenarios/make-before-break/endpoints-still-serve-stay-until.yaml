apiVersion: towtank/v1
kind: Scenario
name: "endpoints that still serve stay until a gated replacement has started, where the checks are Entry: centralized"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web], checks: centralized}
  - apply: {kind: App, name: green, labels: {app: green}, startup: 3m}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec:
        readinessGates: [{conditionType: cloud.google.com/load-balancer-neg-ready}]
        containers:
          - {name: web, image: web, ports: [{name: app, containerPort: 8080}], readinessProbe: {tcpSocket: {port: 8080}}}
  - wait: 20s
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 1}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "endpoints that still serve stay until a gated replacement has started, where the checks are Entry: envoy"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web], checks: envoy}
  - apply: {kind: App, name: green, labels: {app: green}, startup: 3m}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec:
        readinessGates: [{conditionType: cloud.google.com/load-balancer-neg-ready}]
        containers:
          - {name: web, image: web, ports: [{name: app, containerPort: 8080}], readinessProbe: {tcpSocket: {port: 8080}}}
  - wait: 20s
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 1}
  - expect: {kind: Outage, count: 0}
