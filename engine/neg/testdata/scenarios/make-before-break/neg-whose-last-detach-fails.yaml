apiVersion: towtank/v1
kind: Scenario
name: a NEG whose last detach fails is not reported as emptied
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: ComputeZone, name: us-west1-a, failing: operations}
  - scale: {name: web, replicas: 0}
  - settle
  - expect: {kind: Service, name: web, where: {status: {conditions: []}}}
