# Compute accepts an insert with 200 and can still fail it when the operation ends.
# Upstream awaits no insert, so its status names NEGs that tools then cannot find.
apiVersion: towtank/v1
kind: Scenario
name: neg-failed-insert
description: An insert that fails in its operation is reported and retried, and the status names only what exists.
steps:
  - apply:
      - {kind: ComputeProject, negQuota: 0}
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
  - expect: {kind: Event, where: {type: Warning, reason: SyncNetworkEndpointGroupFailed}, within: 15s}
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: null
      for: 5m
  - expect: {kind: NEG, count: 0}

  - apply: {kind: ComputeProject, negQuota: 100}
  - expect: {kind: NetworkEndpoint, count: 3, within: 3m}
  - settle
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
