apiVersion: towtank/v1
kind: Scenario
description: A route is refused while its Service has two address families, served once it has one, and then deleted.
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
        spec: {gatewayClassName: amazon-vpc-lattice, listeners: [{name: http, protocol: HTTP, port: 80}]}
      - apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}], ipFamilyPolicy: RequireDualStack, ipFamilies: [IPv4, IPv6]}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 3
          selector: {matchLabels: {app: web}}
          template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1"}]}}
  - settle
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]}}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - patch: {kind: Service, name: web, with: {spec: {ipFamilyPolicy: SingleStack, ipFamilies: [IPv4]}}}
  - settle
  - request: {service: web-default, port: 80, path: /, reaches: {labels: {app: web}, port: 8080}}
  - scale: {name: web, replicas: 4}
  - expect: {kind: LatticeTarget, count: 4, within: 20s}
  - delete: {kind: HTTPRoute, name: web}
  - settle
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
