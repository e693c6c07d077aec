apiVersion: towtank/v1
kind: Scenario
name: "L24: deletion spares others' finalizers"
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
  - patch: {kind: HTTPRoute, with: {metadata: {finalizers: [example.com/mine, httproute.k8s.aws/resources]}}}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: HTTPRoute, where: {metadata: {finalizers: [example.com/mine]}}}
  - expect: {kind: HTTPRoute, where: {metadata: {finalizers: [httproute.k8s.aws/resources]}}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L24: deletion lets a route of the same name follow"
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
  - expect: {kind: HTTPRoute, count: 0, within: 10m}
  - apply: ../../manifests/route-to-api.yaml
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: api}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L24: deletion takes upstream's finalizers off a Service and an import"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceImport
      metadata: {name: api, finalizers: [serviceimport.k8s.aws/resource]}
      spec: {type: ClusterSetIP, ports: [{port: 80}]}
  - patch: {kind: Service, name: api, with: {metadata: {finalizers: [service.ki8s.aws/resources]}}}
  - settle
  - delete: {kind: Service, name: api}
  - delete: {kind: ServiceImport}
  - wait: 5s
  - expect: {kind: Service, name: api, count: 0}
  - expect: {kind: ServiceImport, count: 0}
