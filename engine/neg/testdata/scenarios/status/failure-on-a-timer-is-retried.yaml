# The NEGs and the Service are as they should be, so only the retry keeps the world from settling.
apiVersion: towtank/v1
kind: Scenario
name: a NEG whose failure is retried on a timer does not converge
settings: {controllers: neg}
x-spec: {lastStepFails: is still being retried}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - fault: {call: "compute:ListNetworkEndpoints", effect: error, code: forbidden}
  - controller: crash
  - settle: 10m
---
apiVersion: towtank/v1
kind: Scenario
name: a NEG whose failure is retried on a timer converges once the fault ends
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - fault: {call: "compute:ListNetworkEndpoints", effect: error, code: forbidden, for: 5m}
  - controller: crash
  - settle
  - mark
  - expect: {kind: Event, where: {type: Warning}, count: 0, for: 5m}
