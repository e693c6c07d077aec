apiVersion: towtank/v1
kind: Scenario
name: "L9: events and annotations a deployment is announced, waited for, and reported"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect: {kind: Event, where: {type: Normal, reason: Reconcile, message: Adding/Updating Reconcile, object: HTTPRoute/web}}
  - expect: {kind: Event, where: {type: Normal, reason: Retry-Reconcile}}
  - expect: {kind: Event, where: {type: Normal, reason: DeploySucceed, message: Adding/Updating reconcile Done!}}
  - expect: {kind: Event, where: {type: Warning}, count: 0}
  - expect:
      kind: HTTPRoute
      where: {metadata: {annotations: {application-networking.k8s.aws/lattice-assigned-domain-name: null}}}
      count: 0
  - expect:
      kind: HTTPRoute
      where: {metadata: {annotations: {application-networking.k8s.aws/lattice-service-arn: null}}}
      count: 0
---
apiVersion: towtank/v1
kind: Scenario
name: "L9: events and annotations a failure is a warning, and no success"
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
  - wait: 5m
  - expect: {kind: Event, where: {reason: DeploySucceed}, count: 0}
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Programmed, status: "False", reason: FailedDeployModel}]}]}}
  - heal
  - expect: {kind: Event, where: {reason: DeploySucceed}, within: 150s}
---
apiVersion: towtank/v1
kind: Scenario
name: "L9: events and annotations a refusal is a warning"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{timeouts: {request: 5s}, backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: Event, where: {type: Warning, reason: FailedBuildModel}, within: 5m}
---
apiVersion: towtank/v1
kind: Scenario
name: "L9: events and annotations an annotation that is removed comes back"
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
  - patch: {kind: HTTPRoute, with: {metadata: {annotations: {application-networking.k8s.aws/lattice-assigned-domain-name: null}}}}
  - expect:
      kind: HTTPRoute
      where: {metadata: {annotations: {application-networking.k8s.aws/lattice-assigned-domain-name: null}}}
      count: 0
      within: 5m
---
apiVersion: towtank/v1
kind: Scenario
name: "L9: events and annotations a deletion is announced"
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
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: Event, where: {type: Normal, reason: Reconcile, message: Deleting Reconcile}}
  - expect: {kind: Event, where: {type: Warning}, count: 0}
