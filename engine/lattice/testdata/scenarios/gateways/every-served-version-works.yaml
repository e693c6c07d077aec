apiVersion: towtank/v1
kind: Scenario
name: "L1: every served version works HTTPRoute v1"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/gateway-https.yaml
  - apply: {kind: Certificate, name: web, domains: [web.example.com]}
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
  - request: {service: web-default, port: 443, method: POST, path: /, reaches: {labels: {app: web}}}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: LatticeService, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L1: every served version works HTTPRoute v1beta1"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/gateway-https.yaml
  - apply: {kind: Certificate, name: web, domains: [web.example.com]}
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
  - request: {service: web-default, port: 443, method: POST, path: /, reaches: {labels: {app: web}}}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: LatticeService, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L1: every served version works GRPCRoute v1"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/gateway-https.yaml
  - apply: {kind: Certificate, name: web, domains: [web.example.com]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: GRPCRoute
      metadata: {name: web}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: GRPCRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
  - request: {service: web-default, port: 443, method: POST, path: /, reaches: {labels: {app: web}}}
  - delete: {kind: GRPCRoute}
  - settle
  - expect: {kind: LatticeService, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L1: every served version works TLSRoute v1"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/gateway-tls-passthrough.yaml
  - apply: {kind: Certificate, name: web, domains: [web.example.com]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: TLSRoute
      metadata: {name: web}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: TLSRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
  - request: {service: web-default, port: 443, method: POST, path: /, reaches: {labels: {app: web}}}
  - delete: {kind: TLSRoute}
  - settle
  - expect: {kind: LatticeService, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L1: every served version works TLSRoute v1alpha2"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/gateway-tls-passthrough.yaml
  - apply: {kind: Certificate, name: web, domains: [web.example.com]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1alpha2
      kind: TLSRoute
      metadata: {name: web}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: TLSRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
  - request: {service: web-default, port: 443, method: POST, path: /, reaches: {labels: {app: web}}}
  - delete: {kind: TLSRoute}
  - settle
  - expect: {kind: LatticeService, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L1: every served version works TLSRoute v1alpha3"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/gateway-tls-passthrough.yaml
  - apply: {kind: Certificate, name: web, domains: [web.example.com]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1alpha3
      kind: TLSRoute
      metadata: {name: web}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: TLSRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
  - request: {service: web-default, port: 443, method: POST, path: /, reaches: {labels: {app: web}}}
  - delete: {kind: TLSRoute}
  - settle
  - expect: {kind: LatticeService, count: 0}
