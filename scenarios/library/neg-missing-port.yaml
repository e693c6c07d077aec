# Upstream's sync panics on a port that is annotated and is not in the Service.
apiVersion: towtank/v1
kind: Scenario
name: neg-missing-port
description: A port that leaves spec.ports is reported and its NEG emptied, and the other port goes on.
steps:
  - apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 3
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers:
                - name: server
                  image: example.com/server:1
                  readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
                  lifecycle: {preStop: {sleep: {seconds: 25}}}
      - apiVersion: v1
        kind: Service
        metadata:
          name: web
          annotations:
            solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"},"9090":{"name":"admin"}}}'
        spec:
          selector: {app: web}
          ports: [{name: http, port: 80, targetPort: 8080}, {name: admin, port: 9090}]
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: admin}, count: 3}
  - patch: {kind: Service, name: web, with: {spec: {ports: [{name: http, port: 80, targetPort: 8080}]}}}
  - expect: {kind: Event, where: {type: Warning, reason: ConfigError}, within: 1s}
  - expect: {kind: NetworkEndpoint, where: {neg: admin}, count: 0, within: 12s}
  - scale: {name: web, replicas: 4}
  - settle
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 4}
  - expect: {kind: NEG, name: admin, count: 3}
