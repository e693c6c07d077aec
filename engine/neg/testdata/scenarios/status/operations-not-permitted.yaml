apiVersion: towtank/v1
kind: Scenario
name: an unused NEG is not failing just because the role may not list operations
settings: {controllers: neg}
steps:
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: web, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'}}
      spec: {ports: [{name: http, port: 80, targetPort: 8080}]}
  - settle
  - fault: {call: "compute:ListOperations", effect: error, code: forbidden}
  - controller: crash
  - wait: 15m
  - expect: {kind: Event, where: {type: Warning}, count: 0}
  - settle
