apiVersion: towtank/v1
kind: Scenario
name: an endpoint that awaits its first check stays until its replacement is healthy if that check comes long after the switch
settings: {controllers: neg}
steps:
  - apply:
      - {kind: BackendService, name: edge, negs: [web], firstCheck: 4m}
      - {apiVersion: v1, kind: Pod, metadata: {name: blue, labels: {app: blue}}, spec: {containers: [{name: web, image: web}]}}
      - {apiVersion: v1, kind: Pod, metadata: {name: green, labels: {app: green}}, spec: {containers: [{name: web, image: web}]}}
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: web, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'}}
      spec: {selector: {app: blue}, ports: [{port: 80}]}
  - wait: 2m
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - wait: 3m
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 2}
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 1}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: an endpoint that awaits its first check stays until its replacement is healthy if it comes just after
settings: {controllers: neg}
steps:
  - apply:
      - {kind: BackendService, name: edge, negs: [web], firstCheck: 4m}
      - {apiVersion: v1, kind: Pod, metadata: {name: blue, labels: {app: blue}}, spec: {containers: [{name: web, image: web}]}}
      - {apiVersion: v1, kind: Pod, metadata: {name: green, labels: {app: green}}, spec: {containers: [{name: web, image: web}]}}
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: web, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'}}
      spec: {selector: {app: blue}, ports: [{port: 80}]}
  - wait: 4m
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - wait: 3m
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 2}
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 1}
  - expect: {kind: Outage, count: 0}
