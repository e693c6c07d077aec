apiVersion: towtank/v1
kind: Scenario
name: a deleted IAMAuthPolicy is taken off a resource that a lagging list leaves out a network
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - delete: {kind: ServiceNetwork}
  - settle
  - apply: {kind: ServiceNetwork, name: mesh}
  - controller: crash
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: IAMAuthPolicy
      metadata: {name: web}
      spec:
        targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}
        policy: '{"Statement": [{"Effect": "Allow", "Principal": "111122223333"}]}'
  - apply: ../../manifests/route-to-web.yaml
  - expect: {kind: IAMAuthPolicy, where: {status: {conditions: [{type: Programmed, status: 'True'}]}}, within: 1m}
  - controller: stop
  - delete: {kind: IAMAuthPolicy}
  - fault: {reads: lattice, effect: stale, lag: 30s, for: 5s}
  - controller: start
  - settle
  - expect: {kind: IAMAuthPolicy, count: 0}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a deleted IAMAuthPolicy is taken off a resource that a lagging list leaves out a service
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - delete: {kind: ServiceNetwork}
  - settle
  - apply: {kind: ServiceNetwork, name: mesh}
  - controller: crash
  - apply: ../../manifests/auth-policy-on-route.yaml
  - apply: ../../manifests/route-to-web.yaml
  - expect: {kind: IAMAuthPolicy, where: {status: {conditions: [{type: Programmed, status: 'True'}]}}, within: 2m}
  - controller: stop
  - delete: {kind: IAMAuthPolicy}
  - fault: {reads: lattice, effect: stale, lag: 30s, for: 5s}
  - controller: start
  - settle
  - expect: {kind: IAMAuthPolicy, count: 0}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
