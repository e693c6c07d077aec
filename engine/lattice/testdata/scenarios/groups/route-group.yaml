apiVersion: towtank/v1
kind: Scenario
name: "L17: a route's group is HTTP1 on port 80, one for all rules"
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
          - {matches: [{path: {type: PathPrefix, value: /a}}], backendRefs: [{name: web, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - expect: {kind: LatticeTargetGroup, where: {port: 80, protocol: HTTP, protocolVersion: HTTP1, checkPath: /}, count: 1}
  - expect: {kind: LatticeTargetGroup, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: a route's group is its own, beside another route's"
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
      metadata: {name: second}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: LatticeTargetGroup, count: 2}
  - delete: {kind: HTTPRoute, name: second}
  - settle
  - expect: {kind: LatticeTarget, count: 2}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: a route's group is GRPC for a GRPCRoute, whatever a policy says"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/gateway-https.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: GRPCRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{matches: [], backendRefs: [{name: web, port: 80}]}]}
  - settle
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: TargetGroupPolicy
      metadata: {name: web}
      spec: {targetRef: {group: '', kind: Service, name: web}, protocol: HTTP, protocolVersion: HTTP2}
  - settle
  - expect:
      kind: LatticeTargetGroup
      where:
        protocolVersion: GRPC
        tags: {application-networking.k8s.aws/SourceTypeKey: GRPCRoute, application-networking.k8s.aws/ProtocolVersion: GRPC}
      count: 1
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: a route's group is TCP for a TLSRoute, whatever a policy says"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/gateway-tls-passthrough.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: TargetGroupPolicy
      metadata: {name: web}
      spec: {targetRef: {group: '', kind: Service, name: web}, protocol: HTTPS}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: TLSRoute
      metadata: {name: web}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: LatticeTargetGroup
      where:
        protocol: TCP
        tags: {application-networking.k8s.aws/SourceTypeKey: TLSRoute, application-networking.k8s.aws/ProtocolVersion: ''}
      count: 1
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: a route's group has the Service's IP family"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: six}
      spec: {selector: {app: web}, ipFamilies: [IPv6], ports: [{port: 80, targetPort: 8080}]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: six, port: 80}]}]}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
