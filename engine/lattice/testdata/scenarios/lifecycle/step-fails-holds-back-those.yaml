apiVersion: towtank/v1
kind: Scenario
name: "L10: a step that fails holds back those that need it, until it succeeds CreateTargetGroup comes before CreateService"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "lattice:CreateTargetGroup", effect: error, code: AccessDeniedException}
  - apply: ../../manifests/route-to-web.yaml
  - expect: {kind: Event, where: {type: Warning, reason: FailedDeployModel}, within: 5m}
  - wait: 3m
  - expect: {kind: Call, where: {operation: CreateService}, count: 0}
  - heal
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L10: a step that fails holds back those that need it, until it succeeds CreateTargetGroup comes before CreateRule"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "lattice:CreateTargetGroup", effect: error, code: AccessDeniedException}
  - apply: ../../manifests/route-to-web.yaml
  - expect: {kind: Event, where: {type: Warning, reason: FailedDeployModel}, within: 5m}
  - wait: 3m
  - expect: {kind: Call, where: {operation: CreateRule}, count: 0}
  - heal
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L10: a step that fails holds back those that need it, until it succeeds CreateService comes before CreateListener"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "lattice:CreateService", effect: error, code: AccessDeniedException}
  - apply: ../../manifests/route-to-web.yaml
  - expect: {kind: Event, where: {type: Warning, reason: FailedDeployModel}, within: 5m}
  - wait: 3m
  - expect: {kind: Call, where: {operation: CreateListener}, count: 0}
  - heal
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L10: a step that fails holds back those that need it, until it succeeds CreateServiceNetworkServiceAssociation comes before CreateListener"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "lattice:CreateServiceNetworkServiceAssociation", effect: error, code: AccessDeniedException}
  - apply: ../../manifests/route-to-web.yaml
  - expect: {kind: Event, where: {type: Warning, reason: FailedDeployModel}, within: 5m}
  - wait: 3m
  - expect: {kind: Call, where: {operation: CreateListener}, count: 0}
  - heal
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L10: a step that fails holds back those that need it, until it succeeds CreateListener comes before CreateRule"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "lattice:CreateListener", effect: error, code: AccessDeniedException}
  - apply: ../../manifests/route-to-web.yaml
  - expect: {kind: Event, where: {type: Warning, reason: FailedDeployModel}, within: 5m}
  - wait: 3m
  - expect: {kind: Call, where: {operation: CreateRule}, count: 0}
  - heal
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
