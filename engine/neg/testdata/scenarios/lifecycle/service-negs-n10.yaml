apiVersion: towtank/v1
kind: Scenario
name: "N10: a Service's NEGs get a new status for one that cannot be read"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg-status: nonsense}}}}
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: ConfigError}, within: 1m}
  - settle
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0}
