apiVersion: v1
kind: Service
metadata: {name: green, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'}}
spec: {selector: {app: green}, ports: [{port: 80}]}
