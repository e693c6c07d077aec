apiVersion: towtank/v1
kind: Scenario
name: a NEG in use is an obstacle also in a zone that Compute does not list
steps:
  - apply:
      - kind: BackendService
        name: mesh
        negs:
          - shared
          - legacy
          - k8s1-1a2b3c4d-default-web-80-c937fc57
          - k8s1-1a2b3c4d-default-web-81-f60b5251
          - web-neg
      - apiVersion: v1
        kind: Service
        metadata:
          name: web
          annotations:
            solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{},"81":{"name":"web-neg"}}}'
          namespace: default
        spec:
          ipFamilyPolicy: SingleStack
          selector: {app: app-1}
          ports: [{name: http, port: 80, targetPort: 9090}]
  - settings: {zone-mapping: {us-west-2a: us-west1-a, us-west-2b: us-west1-b, us-west-2c: us-east4-a}}
  - controller: crash
  - wait: 2m
  - apply:
      - apiVersion: v1
        kind: Service
        metadata:
          name: web
          annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"81":{"name":"shared"}}}'}
          namespace: default
        spec:
          ipFamilyPolicy: SingleStack
          selector: {app: app-1}
          ports: [{name: http, port: 80, targetPort: 8080}, {name: admin, port: 81, targetPort: 8081}]
