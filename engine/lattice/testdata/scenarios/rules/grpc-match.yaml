apiVersion: towtank/v1
kind: Scenario
name: "L13: a gRPC match of a method is a POST to its exact path"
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
      spec:
        parentRefs: [{name: mesh}]
        rules: [{matches: [{method: {service: shop.Till, method: Pay}}], backendRefs: [{name: web, port: 80}]}]
  - settle
  - request: {service: web-default, port: 443, method: POST, path: /shop.Till/Pay, reaches: {labels: {app: web}}}
  - request: {service: web-default, port: 443, method: POST, path: /shop.Till/Payout, status: 404}
  - request: {service: web-default, port: 443, path: /shop.Till/Pay, status: 404}
  - expect: {kind: LatticeService, where: {tags: {application-networking.k8s.aws/RouteType: grpc}}}
  - expect: {kind: GRPCRoute, where: {metadata: {finalizers: [grpcroute.k8s.aws/resources]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L13: a gRPC match of a service takes its methods"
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
      spec:
        parentRefs: [{name: mesh}]
        rules: [{matches: [{method: {service: shop.Till}}], backendRefs: [{name: web, port: 80}]}]
  - settle
  - request: {service: web-default, port: 443, method: POST, path: /shop.Till/Pay, reaches: {labels: {app: web}}}
  - request: {service: web-default, port: 443, method: POST, path: /shop.Tiller/Pay, status: 404}
---
apiVersion: towtank/v1
kind: Scenario
name: "L13: a gRPC match of headers alone works"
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
      spec:
        parentRefs: [{name: mesh}]
        rules: [{matches: [{headers: [{name: x, value: v}]}], backendRefs: [{name: web, port: 80}]}]
  - settle
  - request: {service: web-default, port: 443, method: POST, path: /a/b, headers: {x: v}, reaches: {labels: {app: web}}}
  - request: {service: web-default, port: 443, method: POST, path: /a/b, status: 404}
---
apiVersion: towtank/v1
kind: Scenario
name: "L13: a gRPC match that is absent takes every call"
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
  - request: {service: web-default, port: 443, method: POST, path: /a/b, reaches: {labels: {app: web}}}
