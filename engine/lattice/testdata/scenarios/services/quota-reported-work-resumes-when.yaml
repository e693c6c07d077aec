apiVersion: towtank/v1
kind: Scenario
name: "L9, L11: a quota is reported, and the work resumes when it is raised services"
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
  - apply: {kind: Quota, name: lattice-services, limit: 1}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: api}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: api, port: 80}]}]}
  - expect: {kind: Event, where: {type: Warning}, within: 5m}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - apply: {kind: Quota, name: lattice-services, limit: 10}
  - expect: {kind: LatticeService, count: 2, within: 7m}
  - settle
---
apiVersion: towtank/v1
kind: Scenario
name: "L9, L11: a quota is reported, and the work resumes when it is raised target groups"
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
  - apply: {kind: Quota, name: lattice-target-groups, limit: 1}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /api}}], backendRefs: [{name: api, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - expect: {kind: Event, where: {type: Warning}, within: 5m}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - apply: {kind: Quota, name: lattice-target-groups, limit: 10}
  - expect: {kind: LatticeTargetGroup, count: 2, within: 7m}
  - settle
---
apiVersion: towtank/v1
kind: Scenario
name: "L9, L11: a quota is reported, and the work resumes when it is raised groups in a service"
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
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /api}}], backendRefs: [{name: api, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - expect: {kind: Event, where: {type: Warning}, within: 5m}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - apply: {kind: Quota, name: lattice-groups-per-service, limit: 10}
  - expect: {kind: LatticeRule, count: 3, within: 7m}
  - settle
---
apiVersion: towtank/v1
kind: Scenario
name: "L9, L11: a quota is reported, and the work resumes when it is raised listeners"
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
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec:
        gatewayClassName: lattice
        listeners:
          - {name: http, protocol: HTTP, port: 80}
          - {name: https, protocol: HTTPS, port: 443, tls: {mode: Terminate, certificateRefs: [{name: unused}]}}
  - expect: {kind: Event, where: {type: Warning}, within: 5m}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - apply: {kind: Quota, name: lattice-listeners, limit: 10}
  - expect: {kind: LatticeListener, count: 2, within: 7m}
  - settle
---
apiVersion: towtank/v1
kind: Scenario
name: "L9, L11: a quota is reported, and the work resumes when it is raised rules"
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
  - apply: {kind: Quota, name: lattice-rules, limit: 2}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /a}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /b}}], backendRefs: [{name: web, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - expect: {kind: Event, where: {type: Warning}, within: 5m}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - apply: {kind: Quota, name: lattice-rules, limit: 10}
  - expect: {kind: LatticeRule, count: 5, within: 7m}
  - settle
---
apiVersion: towtank/v1
kind: Scenario
name: "L9, L11: a quota is reported, and the work resumes when it is raised targets"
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
  - apply: {kind: Quota, name: lattice-targets, limit: 2}
  - scale: {name: web, replicas: 3}
  - expect: {kind: Event, where: {type: Warning}, within: 5m}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - apply: {kind: Quota, name: lattice-targets, limit: 10}
  - expect: {kind: LatticeTarget, count: 3, within: 7m}
  - settle
