apiVersion: towtank/v1
kind: Scenario
name: "L14: a filter on a live route is reported, and the route goes on following its endpoints, across a restart"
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
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - filters: [{type: RequestHeaderModifier, requestHeaderModifier: {add: [{name: x, value: v}]}}]
            backendRefs: [{name: web, port: 80}]
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "False", reason: UnsupportedValue}
                - {type: Programmed, status: "True", reason: Programmed}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - controller: crash
  - scale: {name: web, replicas: 3}
  - settle
  - expect: {kind: LatticeTarget, count: 3}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
