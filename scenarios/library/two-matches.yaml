# A Lattice rule has one match. Given two in a rule, upstream builds nothing for the
# whole route, while its status says Accepted.
apiVersion: towtank/v1
kind: Scenario
name: two-matches
description: Both matches of a rule are served.
steps:
  - apply:
      - {kind: ServiceNetwork, name: mesh}
      - apiVersion: gateway.networking.k8s.io/v1
        kind: GatewayClass
        metadata: {name: amazon-vpc-lattice}
        spec: {controllerName: application-networking.k8s.aws/gateway-api-controller}
      - apiVersion: gateway.networking.k8s.io/v1
        kind: Gateway
        metadata: {name: mesh}
        spec:
          gatewayClassName: amazon-vpc-lattice
          listeners: [{name: http, protocol: HTTP, port: 80}]
      - apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec:
          selector: {app: web}
          ports: [{port: 80, targetPort: 8080}]
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, labels: {app: web}}
        spec:
          containers: [{name: server, image: example.com/server:1}]
      - apiVersion: gateway.networking.k8s.io/v1
        kind: HTTPRoute
        metadata: {name: web}
        spec:
          parentRefs: [{name: mesh}]
          rules:
            - matches:
                - path: {type: PathPrefix, value: /cart}
                - path: {type: Exact, value: /checkout}
              backendRefs: [{name: web, port: 80}]
  - settle
  - expect:
      kind: HTTPRoute
      name: web
      where: {status: {parents: [{conditions: [{type: Accepted, status: "True"}]}]}}
  - request: {service: web-default, path: /cart/items, reaches: {labels: {app: web}}}
  - request: {service: web-default, path: /checkout, reaches: {labels: {app: web}}}
  - request: {service: web-default, path: /admin, status: 404}
