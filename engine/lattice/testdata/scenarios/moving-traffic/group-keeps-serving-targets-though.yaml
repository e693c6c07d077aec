apiVersion: towtank/v1
kind: Scenario
name: a group keeps its serving targets though a lagging read shows it in no service
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-to-web.yaml
  - expect: {kind: LatticeTarget, where: {state: HEALTHY}, within: 3m}
  - expect: {kind: LatticeService, where: {networks: [mesh]}, within: 1m}
  - apply: {kind: LatticeTiming, registrationDelay: 1m}
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: api}}}}
  - fault: {reads: lattice, effect: stale, lag: 15s, for: 30s}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: other}
      spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 80}]}
  - wait: 30s
  - expect: {kind: Call, where: {operation: DeregisterTargets}, count: 0}
