apiVersion: towtank/v1
kind: Scenario
name: "L10: a creation whose outcome is unknown leaves one resource CreateTargetGroup, lostReply"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "lattice:CreateTargetGroup", effect: lostReply, times: 1}
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect: {kind: LatticeTargetGroup, count: 1}
  - expect: {kind: LatticeService, count: 1}
  - expect: {kind: LatticeRule, count: 1}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L10: a creation whose outcome is unknown leaves one resource CreateTargetGroup, crashAfter"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "lattice:CreateTargetGroup", effect: crashAfter, times: 1}
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect: {kind: LatticeTargetGroup, count: 1}
  - expect: {kind: LatticeService, count: 1}
  - expect: {kind: LatticeRule, count: 1}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L10: a creation whose outcome is unknown leaves one resource CreateService, lostReply"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "lattice:CreateService", effect: lostReply, times: 1}
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect: {kind: LatticeTargetGroup, count: 1}
  - expect: {kind: LatticeService, count: 1}
  - expect: {kind: LatticeRule, count: 1}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L10: a creation whose outcome is unknown leaves one resource CreateServiceNetworkServiceAssociation, crashAfter"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "lattice:CreateServiceNetworkServiceAssociation", effect: crashAfter, times: 1}
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect: {kind: LatticeTargetGroup, count: 1}
  - expect: {kind: LatticeService, count: 1}
  - expect: {kind: LatticeRule, count: 1}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L10: a creation whose outcome is unknown leaves one resource CreateListener, lostReply"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "lattice:CreateListener", effect: lostReply, times: 1}
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect: {kind: LatticeTargetGroup, count: 1}
  - expect: {kind: LatticeService, count: 1}
  - expect: {kind: LatticeRule, count: 1}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L10: a creation whose outcome is unknown leaves one resource CreateRule, crashAfter"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "lattice:CreateRule", effect: crashAfter, times: 1}
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect: {kind: LatticeTargetGroup, count: 1}
  - expect: {kind: LatticeService, count: 1}
  - expect: {kind: LatticeRule, count: 1}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
