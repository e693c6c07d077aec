apiVersion: towtank/v1
kind: Scenario
name: a move gives a canary its share only once it is healthy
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
  - apply: {kind: LatticeTiming, registrationDelay: 1m}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80, weight: 9}, {name: api, port: 80}]}]}
  - expect: {kind: LatticeRule, where: {weights: [1, 0]}, within: 2m}
  - settle
  - expect: {kind: LatticeRule, where: {weights: [9, 1]}}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a move to the group of a rule that goes keeps that group's health
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /admin}}], backendRefs: [{name: api, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - mark
  - apply: {kind: LatticeTiming, registrationDelay: 1m}
  - apply: ../../manifests/route-to-api.yaml
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: api}}}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a move of a TLSRoute waits too
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/gateway-tls-passthrough.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: TLSRoute
      metadata: {name: web}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - apply: {kind: LatticeTiming, registrationDelay: 1m}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: TLSRoute
      metadata: {name: web}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: api, port: 80}]}]}
  - settle
  - request: {service: web-default, port: 443, reaches: {labels: {app: api}}}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a move waits for pods that are starting, in a group with no check
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/gateway-tls-passthrough.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: TLSRoute
      metadata: {name: web}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - delete: {kind: Pod, name: api}
  - settle
  - apply: {kind: App, name: api, labels: {app: api}, startup: 5m}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: api, labels: {app: api}}
      spec: {containers: [{name: c, image: c, readinessProbe: {tcpSocket: {port: 8080}}}]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: TLSRoute
      metadata: {name: web}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: api, port: 80}]}]}
  - wait: 4m
  - request: {service: web-default, port: 443, reaches: {labels: {app: web}}}
  - settle
  - request: {service: web-default, port: 443, reaches: {labels: {app: api}}}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a move to targets that fail their checks says so, and waits no longer than the timeout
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
  - apply: {kind: App, name: api, labels: {app: api}, healthy: false}
  - apply: ../../manifests/route-to-api.yaml
  - expect: {kind: Event, where: {type: Warning, reason: AwaitingReplacement}, within: 5m}
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: HealthyTargets, status: "False", reason: AwaitingReplacement}
                - {type: Programmed, status: "False", reason: Pending}
  - wait: 12m
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - wait: 5m
  - request: {service: web-default, path: /, reaches: {labels: {app: api}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a move to a Service with no pods is made, and is an outage by the manifests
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
  - delete: {kind: Pod, name: api}
  - settle
  - apply: ../../manifests/route-to-api.yaml
  - settle
  - request: {service: web-default, path: /, status: 503}
  - expect: {kind: Outage, where: {cause: noTarget, blame: manifests}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: a move is made at once with a timeout of 0, as upstream does, and is blamed for the outage
settings: {replacement-timeout: 0s}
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
  - apply: ../../manifests/route-to-api.yaml
  - settle
  - expect: {kind: Outage, where: {cause: noTarget, blame: controller}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: a move is an outage if the service has no room for both groups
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
  - apply: {kind: Quota, name: lattice-groups-per-service, limit: 1}
  - apply: ../../manifests/route-to-api.yaml
  - settle
  - expect: {kind: Outage, where: {cause: noTarget}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: a move is none for requests that no rule took before
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules: [{matches: [{path: {type: PathPrefix, value: /web}}], backendRefs: [{name: web, port: 80}]}]
  - settle
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /web}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /api}}], backendRefs: [{name: api, port: 80}]}
  - settle
  - expect: {kind: Outage, count: 0}
