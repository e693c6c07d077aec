apiVersion: towtank/v1
kind: Scenario
name: "L10: targets come before the rule that needs them so the old backend keeps its targets until the rule has changed"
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
  - apply: ../../manifests/route-to-api.yaml
  - settle
  - expect: {kind: Outage, count: 0}
  - request: {service: web-default, path: /, reaches: {labels: {app: api}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L10: targets come before the rule that needs them so a backend whose targets cannot be registered takes no traffic from one that works"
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
  - fault: {call: "lattice:RegisterTargets", effect: error, code: AccessDeniedException}
  - apply: ../../manifests/route-to-api.yaml
  - wait: 5m
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - heal
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: api}}}
