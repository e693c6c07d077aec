apiVersion: towtank/v1
kind: Scenario
name: "N3: a Service's NEGs keep their name when the config's changes, with a Warning"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - patch:
      kind: Service
      name: web
      with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"other"}}}'}}}
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: ConfigError}, within: 1m}
  - settle
  - expect: {kind: Call, where: {write: true}, count: 0}
  - expect: {kind: NEG, name: web, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "N3: a Service's NEGs keep it when the config's is removed, with a Warning that ends when it is put back"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - patch:
      kind: Service
      name: web
      with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{}}}'}}}
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: ConfigError}, within: 1m}
  - patch:
      kind: Service
      name: web
      with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'}}}
  - settle
  - mark
  - expect: {kind: Event, where: {type: Warning}, count: 0, for: 5m}
