apiVersion: towtank/v1
kind: Scenario
name: "L11: default-service-network is created at the start, once"
settings: {default-service-network: mesh}
steps:
  - apply: [../../manifests/gateway.yaml, ../../manifests/services.yaml, ../../manifests/web.yaml]
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect: {kind: LatticeService, where: {networks: [mesh]}}
  - controller: crash
  - wait: 10m
  - expect: {kind: Call, where: {operation: CreateServiceNetwork}, count: 1}
  - expect: {kind: Call, where: {operation: CreateServiceNetworkVpcAssociation}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: default-service-network is left as it is, if it exists"
settings: {default-service-network: mesh}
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
  - controller: crash
  - wait: 10m
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: default-service-network holds up no route if it cannot be created"
settings: {default-service-network: fallback}
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "lattice:CreateServiceNetwork", effect: error, code: AccessDeniedException}
  - apply: ../../manifests/route-to-web.yaml
  - wait: 5m
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L11: default-service-network stands for every Gateway under the override"
settings: {default-service-network: mesh, enable-service-network-override: true}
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
  - expect: {kind: Call, where: {operation: CreateServiceNetworkServiceAssociation}, count: 1}
  - expect: {kind: Gateway, name: edge, where: {status: {conditions: [{type: Programmed, status: "True", reason: Programmed}]}}}
