apiVersion: towtank/v1
kind: Scenario
name: "L4: status judges each parent by its own Gateway"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: {kind: ServiceNetwork, name: edge}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: edge}
      spec: {gatewayClassName: lattice, listeners: [{name: alt, protocol: HTTP, port: 81}]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh, sectionName: alt}, {name: edge, sectionName: alt}]
        rules: [{backendRefs: [{name: web, port: 80}]}]
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - parentRef: {name: mesh}
              controllerName: application-networking.k8s.aws/gateway-api-controller
              conditions: [{type: Accepted, status: "False", reason: NoMatchingParent}]
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - parentRef: {name: edge}
              controllerName: application-networking.k8s.aws/gateway-api-controller
              conditions: [{type: Accepted, status: "True", reason: Accepted}]
  - expect: {kind: LatticeService, where: {networks: [mesh]}, count: 0}
  - request: {service: web-default, port: 81, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L4: status keeps another controller's entry, and adds none for its Gateway"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/foreign-gateway.yaml
  - controller: stop
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: proxy}, {name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - patch:
      kind: HTTPRoute
      with:
        status:
          parents:
            - parentRef: {name: proxy}
              controllerName: example.com/proxy
              conditions:
                - {type: Accepted, status: "True", reason: Accepted, message: mine, lastTransitionTime: "2020-01-01T00:00:00Z"}
  - controller: start
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - parentRef: {name: mesh}
              controllerName: application-networking.k8s.aws/gateway-api-controller
              conditions: [{type: Accepted, status: "True", reason: Accepted}]
  - expect:
      kind: HTTPRoute
      where:
        status: {parents: [{parentRef: {name: proxy}, controllerName: application-networking.k8s.aws/gateway-api-controller}]}
      count: 0
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: proxy}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - parentRef: {name: proxy}
              controllerName: example.com/proxy
              conditions:
                - {type: Accepted, status: "True", reason: Accepted, message: mine, lastTransitionTime: "2020-01-01T00:00:00Z"}
---
apiVersion: towtank/v1
kind: Scenario
name: "L4: status drops the entry of a parent that is removed"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh, sectionName: http}, {name: mesh, sectionName: absent}]
        rules: [{backendRefs: [{name: web, port: 80}]}]
  - settle
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh, sectionName: http}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{parentRef: {sectionName: absent}}]}}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L4: status keeps a transition time while the verdict stands"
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
  - patch:
      kind: HTTPRoute
      with:
        status:
          parents:
            - parentRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}
              controllerName: application-networking.k8s.aws/gateway-api-controller
              conditions:
                - {type: Accepted, status: "True", reason: Accepted, message: "", lastTransitionTime: "2020-01-01T00:00:00Z"}
  - apply: ../../manifests/route-to-api.yaml
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status: {parents: [{conditions: [{type: Accepted, observedGeneration: 2, lastTransitionTime: "2020-01-01T00:00:00Z"}]}]}
