# Upstream takes "already exists" for success, so the second owner of a name
# detaches the first one's endpoints, and in the end deletes its NEG.
apiVersion: towtank/v1
kind: Scenario
name: neg-name-clash
description: A Service that picks the name of another Service's or cluster's NEG is warned, and changes nothing.
steps:
  - apply:
      - kind: NEG
        name: theirs
        description: '{"cluster-uid":"elsewhere","namespace":"default","service-name":"second","port":"443"}'
      - {kind: NetworkEndpoint, neg: theirs, ip: 192.168.0.1}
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
            solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'
        spec:
          selector: {app: web}
          ports: [{port: 80, targetPort: 8080}]
  - settle
  - mark
  - apply:
      - apiVersion: v1
        kind: Service
        metadata:
          name: second
          annotations:
            solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"},"443":{"name":"theirs"}}}'
        spec:
          selector: {app: web}
          ports: [{name: http, port: 80, targetPort: 9090}, {name: https, port: 443}]
  - expect: {kind: Event, where: {type: Warning, reason: SyncNetworkEndpointGroupFailed, object: Service/second}, count: {min: 6}, within: 5s}
  - expect:
      kind: Service
      name: second
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: null
      for: 5m
  - delete: {kind: Service, name: second}
  - expect: {kind: Service, name: second, count: 0, within: 5s}
  - settle
  - expect: {kind: Call, where: {api: compute, write: true}, count: 0}
  - expect: {kind: NetworkEndpoint, count: 4}
