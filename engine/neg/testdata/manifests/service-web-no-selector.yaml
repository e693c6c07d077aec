apiVersion: v1
kind: Service
metadata: {name: web, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'}}
spec: {ports: [{name: http, port: 80}]}
