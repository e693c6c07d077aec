apiVersion: towtank/v1
kind: Scenario
name: "N1: a Service's NEGs are none without an annotation"
settings: {controllers: neg}
steps:
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: web}
      spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: app}, {name: https, port: 443, targetPort: 8443}]}
  - settle
  - expect: {kind: Call, where: {write: true}, count: 0}
  - expect: {kind: Call, where: {operation: Get}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N1: a Service's NEGs are none in a system namespace"
settings: {controllers: neg}
steps:
  - apply:
      apiVersion: v1
      kind: Service
      metadata:
        name: web
        namespace: mesh-system
        annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{}}}'}
      spec: {ports: [{name: http, port: 80}]}
  - settle
  - expect: {kind: Call, where: {write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "N1: a Service's NEGs unless the flag says so"
settings: {exclude-system-namespaces: false}
steps:
  - apply:
      apiVersion: v1
      kind: Service
      metadata:
        name: web
        namespace: mesh-system
        annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{}}}'}
      spec: {ports: [{name: http, port: 80}]}
  - settle
  - expect: {kind: NEG, count: 3}
