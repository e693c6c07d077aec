apiVersion: towtank/v1
kind: Scenario
name: a rule that Lattice would refuse is reported, and blocks no other in a new route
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
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {value: /odata/$metadata}}], backendRefs: [{name: api, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /web}}], backendRefs: [{name: web, port: 80}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "False", reason: UnsupportedValue}
                - {type: Programmed, status: "True", reason: Programmed}
  - request: {service: web-default, path: /web, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule that Lattice would refuse is reported, and blocks no other in later edits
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
          - {matches: [{path: {value: /odata/$metadata}}], backendRefs: [{name: web, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {value: /odata/$metadata}}], backendRefs: [{name: web, port: 80}]}
          - {backendRefs: [{name: api, port: 80}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "False", reason: UnsupportedValue}
                - {type: Programmed, status: "True", reason: Programmed}
  - request: {service: web-default, path: /, reaches: {labels: {app: api}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule that Lattice would refuse is reported, and blocks no other with an HTTP2 group on a plain listener
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: TargetGroupPolicy
      metadata: {name: web}
      spec: {targetRef: {group: '', kind: Service, name: web}, protocolVersion: HTTP2}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec:
        gatewayClassName: lattice
        listeners:
          - {name: http, protocol: HTTP, port: 80}
          - {name: https, protocol: HTTPS, port: 443, tls: {mode: Terminate, certificateRefs: [{name: unused}]}}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /api}}], backendRefs: [{name: api, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "False", reason: UnsupportedValue}
                - {type: Programmed, status: "True", reason: Programmed}
  - request: {service: web-default, path: /api, reaches: {labels: {app: api}}}
  - request: {service: web-default, path: /, status: 500}
  - request: {service: web-default, port: 443, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule that Lattice would refuse is reported, and blocks no other and keeps its old group, if a policy has made the new one HTTP2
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
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: TargetGroupPolicy
      metadata: {name: web}
      spec: {targetRef: {group: '', kind: Service, name: web}, protocolVersion: HTTP2}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "False", reason: UnsupportedValue}
                - {type: Programmed, status: "True", reason: Programmed}
  - apply: ../../manifests/namespace-with-gates.yaml
  - rollout: {name: web}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - expect: {kind: Outage, count: 0}
