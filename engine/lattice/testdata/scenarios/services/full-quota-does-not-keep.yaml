apiVersion: towtank/v1
kind: Scenario
name: "L11: a full quota does not keep one from being exchanged of rules"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - mark
  - apply: {kind: Quota, name: lattice-rules, limit: 1}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules: [{matches: [{path: {type: Exact, value: /api}}], backendRefs: [{name: api, port: 80}]}]
  - settle
  - request: {service: web-default, path: /api, reaches: {labels: {app: api}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: a full quota does not keep one from being exchanged of listeners"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - mark
  - apply: {kind: Quota, name: lattice-listeners, limit: 1}
  - apply: ../../manifests/gateway-https.yaml
  - settle
  - request: {service: web-default, port: 443, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: a full quota does not keep one from being exchanged of groups in a service"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - mark
  - apply: {kind: Quota, name: lattice-groups-per-service, limit: 1}
  - apply: ../../manifests/route-to-api.yaml
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: api}}}
