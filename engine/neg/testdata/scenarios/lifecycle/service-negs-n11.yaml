apiVersion: towtank/v1
kind: Scenario
name: "N11: a Service's NEGs go before their Service"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - delete: {kind: Service, name: web}
  - expect: {kind: Service, name: web, count: 0, within: 30s}
  - expect: {kind: NEG, count: 0}
  - expect: {kind: Event, where: {type: Warning}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N11: a Service's NEGs go before it even if its status cannot be read"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - controller: stop
  - patch:
      kind: Service
      name: web
      with:
        metadata:
          annotations: {solutions.cloud.google.com/hybrid-neg: null, solutions.cloud.google.com/hybrid-neg-status: nonsense}
  - delete: {kind: Service, name: web}
  - controller: start
  - expect: {kind: Service, name: web, count: 0, within: 30s}
  - expect: {kind: NEG, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N11: a Service's NEGs go from the zones of the status, whatever the flags"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - controller: stop
  - delete: {kind: Service, name: web}
  - settings: {neg-zones: [us-west1-a]}
  - fault: {call: "compute:AggregatedList", effect: error, code: forbidden}
  - controller: start
  - expect: {kind: Service, name: web, count: 0, within: 30s}
  - expect: {kind: NEG, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N11: a Service's NEGs are not created for a Service that is being deleted"
settings: {controllers: neg}
steps:
  - controller: stop
  - apply: ../../manifests/service-web-no-selector.yaml
  - patch: {kind: Service, name: web, with: {metadata: {finalizers: [solutions.cloud.google.com/hybrid-neg, example.com/other]}}}
  - delete: {kind: Service, name: web}
  - controller: start
  - settle
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N11: a Service's NEGs go with a Service that is deleted while they are being created"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - expect: {kind: Call, where: {operation: Insert}, within: 5s}
  - delete: {kind: Service, name: web}
  - expect: {kind: Service, name: web, count: 0, within: 1m}
  - expect: {kind: NEG, count: 0, for: 1m}
