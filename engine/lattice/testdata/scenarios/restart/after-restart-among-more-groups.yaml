apiVersion: towtank/v1
kind: Scenario
name: after a restart among more groups than the budget can read, deregisters a pod that ended meanwhile at once
settings: {aws-api-throttle: "lattice:ListTargets=1:4"}
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      kind: Repeat
      count: 20
      items:
        - {apiVersion: v1, kind: Service, metadata: {name: idle-%n}, spec: {selector: {app: idle}, ports: [{port: 80}]}}
        - apiVersion: gateway.networking.k8s.io/v1
          kind: HTTPRoute
          metadata: {name: idle-%n}
          spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: idle-%n, port: 80}]}]}
  - settle
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - controller: stop
  - scale: {name: web, replicas: 1}
  - wait: 1m
  - mark
  - controller: start
  - expect: {kind: Call, where: {operation: DeregisterTargets}, within: 2s}
