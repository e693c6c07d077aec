apiVersion: towtank/v1
kind: Scenario
name: behind Envoy, old endpoints go by health alone if backend services cannot be listed for want of a permission
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web], checks: envoy}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec: {containers: [{name: web, image: web, ports: [{name: app, containerPort: 8080}]}]}
  - settle
  - fault: {call: "compute:ListBackendServices", effect: error, code: forbidden}
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - wait: 3m
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 1}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: behind Envoy, old endpoints go by health alone if backend services cannot be listed for an error that lasts
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web], checks: envoy}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec: {containers: [{name: web, image: web, ports: [{name: app, containerPort: 8080}]}]}
  - settle
  - fault: {call: "compute:ListBackendServices", effect: error, code: backendError}
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - wait: 3m
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 1}
  - expect: {kind: Outage, count: 0}
