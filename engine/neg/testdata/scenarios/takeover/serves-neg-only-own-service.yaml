apiVersion: towtank/v1
kind: Scenario
name: serves a NEG that only its own Service asks for while the record of takeovers cannot be read
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - fault: {call: "kube:GetConfigMap", effect: error}
  - controller: crash
  - scale: {name: web, replicas: 4}
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 4, within: 1m}
  - heal
