apiVersion: towtank/v1
kind: Scenario
name: drops the record of a takeover that lands after its NEG has gone
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: ../../manifests/service-green-same-neg.yaml
  - settle
  - fault: {call: "kube:CreateConfigMap", effect: crashInFlight, by: 25s, times: 1}
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: null}}}}
  - wait: 500ms
  - delete: {kind: Service, name: green}
  - wait: 3m
  - expect: {kind: NEG, count: 0}
  - expect: {kind: ConfigMap, name: towtank-adopted-negs, where: {data: null}}
