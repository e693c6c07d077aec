# Upstream lets the Service go and forgets the NEG. Here the NEG itself says whose
# it is, so it is collected even after the Service has gone and the controller has restarted.
apiVersion: towtank/v1
kind: Scenario
name: neg-in-use
description: A deleted Service's NEG that a backend service uses is emptied, reported, and deleted once free.
settings: {neg-deletion-limit: 5m}
steps:
  - apply:
      - {kind: ComputeProject, lateRefusal: true}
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
  - apply: {kind: BackendService, name: edge, negs: [web], drainingTimeout: 30s}
  - mark
  - delete: {kind: Service, name: web}
  - expect: {kind: NetworkEndpoint, count: 0, within: 1m}
  - expect: {kind: Event, where: {type: Warning, reason: SyncNetworkEndpointGroupFailed}, within: 1m}
  - expect: {kind: Service, name: web, for: 2m}
  - expect: {kind: Service, name: web, count: 0, within: 3m}

  - controller: crash
  - expect: {kind: NEG, count: 3, for: 10m}
  - delete: {kind: BackendService, name: edge}
  - expect: {kind: NEG, count: 0, within: 90s}
