apiVersion: towtank/v1
kind: Scenario
name: "L11: a route's service is one, in the network of each parent"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: {kind: ServiceNetwork, name: edge}
  - apply: ../../manifests/gateway-edge.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}, {name: edge}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: LatticeService, count: 1}
  - expect: {kind: LatticeService, where: {networks: [mesh, edge]}}
  - expect: {kind: LatticeListener, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: a route's service leaves the network of a parent that is removed"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: {kind: ServiceNetwork, name: edge}
  - apply: ../../manifests/gateway-edge.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}, {name: edge}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: LatticeService, where: {networks: [edge]}}
  - expect: {kind: LatticeService, where: {networks: [mesh]}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: a route's service joins a network that appears later"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/gateway-edge.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Programmed, status: "False"}]}]}}}
  - apply: {kind: ServiceNetwork, name: edge}
  - expect: {kind: LatticeService, where: {networks: [edge]}, within: 7m}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: a route's service serves in one network while another is missing"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/gateway-edge.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: edge}, {name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: LatticeService, where: {networks: [mesh]}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - parentRef: {name: mesh}
              controllerName: application-networking.k8s.aws/gateway-api-controller
              conditions: [{type: Programmed, status: "True", reason: Programmed}]
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - parentRef: {name: edge}
              controllerName: application-networking.k8s.aws/gateway-api-controller
              conditions: [{type: Programmed, status: "False", reason: FailedDeployModel}]
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: a route's service joins none if the route is standalone, and needs none"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - delete: {kind: ServiceNetwork}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/standalone: 'true'}}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Programmed, status: "True", reason: Programmed}]}]}}
  - expect: {kind: LatticeService, where: {networks: []}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: a route's service is standalone if its Gateway is, unless the route says otherwise"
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
  - patch: {kind: Gateway, with: {metadata: {annotations: {application-networking.k8s.aws/standalone: 'true'}}}}
  - settle
  - expect: {kind: LatticeService, where: {networks: []}}
  - patch: {kind: HTTPRoute, with: {metadata: {annotations: {application-networking.k8s.aws/standalone: 'false'}}}}
  - settle
  - expect: {kind: LatticeService, where: {networks: [mesh]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: a route's service takes the name of an override, and the old one goes"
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
  - patch: {kind: HTTPRoute, with: {metadata: {annotations: {application-networking.k8s.aws/service-name-override: front}}}}
  - settle
  - expect: {kind: LatticeService, count: 1}
  - request: {service: front, reaches: {labels: {app: web}}}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: LatticeService, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: a route's service stays when its override names another's, which is untouched"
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
      metadata: {name: api}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: api, port: 80}]}]}
  - settle
  - mark
  - patch:
      kind: HTTPRoute
      name: api
      with: {metadata: {annotations: {application-networking.k8s.aws/service-name-override: web-default}}}
  - settle
  - expect:
      kind: HTTPRoute
      name: api
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: Conflicted}]}]}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - request: {service: api-default, reaches: {labels: {app: api}}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: a route's service serves on while that of its new name cannot be created"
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
  - fault: {call: "lattice:CreateService", effect: error, code: AccessDeniedException}
  - patch: {kind: HTTPRoute, with: {metadata: {annotations: {application-networking.k8s.aws/service-name-override: front}}}}
  - expect: {kind: LatticeService, where: {networks: [mesh]}, for: 10m}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: a route's service stays when its new name comes with a refusal"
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
      metadata: {name: web, annotations: {application-networking.k8s.aws/service-name-override: front}}
      spec: {parentRefs: [{name: mesh}], rules: [{timeouts: {request: 5s}, backendRefs: [{name: web, port: 80}]}]}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: a route's service is not created under a name that Lattice refuses"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/service-name-override: Front_End}}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: a route's service outlives a slip in its override"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/service-name-override: front}}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - mark
  - patch: {kind: HTTPRoute, with: {metadata: {annotations: {application-networking.k8s.aws/service-name-override: Front_End}}}}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]}}
  - request: {service: front, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: a route's service has a name even if the route's has dots"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web.example.com}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "True", reason: Accepted}
                - {type: Programmed, status: "True", reason: Programmed}
