apiVersion: towtank/v1
kind: Scenario
name: "L1: and so does v1beta1 of a class and a Gateway"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1beta1
      kind: GatewayClass
      metadata: {name: old}
      spec: {controllerName: application-networking.k8s.aws/gateway-api-controller}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1beta1
      kind: Gateway
      metadata: {name: mesh}
      spec: {gatewayClassName: old, listeners: [{name: http, protocol: HTTP, port: 80}]}
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L1: and so does v1 of a ReferenceGrant"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/elsewhere.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: shop, namespace: other, port: 80}]}]}
  - settle
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: ReferenceGrant
      metadata: {name: shop, namespace: other}
      spec:
        from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: default}]
        to: [{group: '', kind: Service, name: shop}]
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: shop}}}
