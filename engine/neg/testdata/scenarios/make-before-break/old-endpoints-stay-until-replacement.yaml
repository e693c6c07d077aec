apiVersion: towtank/v1
kind: Scenario
name: old endpoints stay until a replacement is healthy in each backend service that they serve
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply: {kind: BackendService, name: slow, negs: [web], firstCheck: 2m}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: green, labels: {app: green}}
      spec: {containers: [{name: web, image: web, ports: [{name: app, containerPort: 8080}]}]}
  - settle
  - mark
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 1}
  - expect: {kind: Outage, count: 0}
