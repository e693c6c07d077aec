# Slow operations are polled seldom, so the NEGs are gone well before the controller knows.
apiVersion: towtank/v1
kind: Scenario
name: a Service whose last NEGs have been deleted has not settled until it loses a status that cannot be read
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - apply: {kind: ComputeProject, operationTime: 2m}
  - patch:
      kind: Service
      name: web
      with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{}}'}}}
  - wait: 30s
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg-status: nonsense}}}}
  - patch: {kind: Service, name: web, with: {metadata: {finalizers: null}}}
  - settle
  - expect: {kind: Service, name: web, where: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg-status: null}}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a Service whose last NEGs have been deleted has not settled until it loses its finalizer, though its config is at fault
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - apply: {kind: ComputeProject, operationTime: 2m}
  - patch:
      kind: Service
      name: web
      with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{}}'}}}
  - wait: 30s
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg-status: null}}}}
  - patch:
      kind: Service
      name: web
      with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"Bad_Name"}}}'}}}
  - settle
  - expect: {kind: Service, name: web, where: {metadata: {finalizers: []}}}
