apiVersion: towtank/v1
kind: Scenario
description: A stranger at an unready pod's address is judged by live reads of its Endpoints, pod and node.
settings: {enable-endpoint-slices: false}
steps:
  - apply: [{kind: TargetGroup, name: web, registrationDelay: 10m}, ../../scenarios/testdata/binding.yaml]
  - settle
  - apply: ../../scenarios/testdata/pods.yaml
  - wait: 30s
  - controller: stop
  - patch: {kind: Service, name: web, with: {spec: {ports: [{name: http, port: 80, targetPort: 9090}]}}}
  - wait: 1s
  - controller: start
