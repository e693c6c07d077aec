apiVersion: v1
kind: Service
metadata: {name: web, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'}}
spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: app}, {name: https, port: 443, targetPort: 8443}]}
