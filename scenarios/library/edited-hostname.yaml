# Lattice never changes a service's custom domain. Upstream goes on reporting
# Accepted, and publishes the new name in DNS although nothing serves it.
apiVersion: towtank/v1
kind: Scenario
name: edited-hostname
description: A hostname that a live service cannot take is refused in status, and stays out of DNS.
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
          hostnames: [old.example.com]
          rules: [{backendRefs: [{name: web, port: 80}]}]
  - settle
  - patch: {kind: HTTPRoute, with: {spec: {hostnames: [new.example.com]}}}
  - expect: {kind: DNSEndpoint, where: {spec: {endpoints: [{dnsName: new.example.com}]}}, count: 0, for: 6m}
  - expect:
      kind: HTTPRoute
      name: web
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]}}
  - expect: {kind: LatticeService, where: {customDomain: old.example.com}}
  - expect: {kind: DNSEndpoint, where: {spec: {endpoints: [{dnsName: old.example.com}]}}}
  - request: {service: web-default, reaches: {labels: {app: web}}}
