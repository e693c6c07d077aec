apiVersion: towtank/v1
kind: Scenario
name: a detached route is warned once, even while its service cannot leave the network
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - fault: {call: "lattice:DeleteServiceNetworkServiceAssociation", effect: error, code: AccessDeniedException}
  - patch: {kind: Gateway, name: mesh, with: {spec: {gatewayClassName: mistyped}}}
  - wait: 20m
  - expect: {kind: Event, where: {reason: ServiceDetached}, count: 1}
  - heal
  - settle
