# Upstream takes a port in the status to exist, and deletes only in the zones of its
# present flags. New zones so stay missing from its status, and old ones leak.
apiVersion: towtank/v1
kind: Scenario
name: neg-zone-change
description: After a restart with other zones, NEGs are made in the new and deleted from the old.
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
            solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'
        spec:
          selector: {app: web}
          ports: [{port: 80, targetPort: 8080}]
  - settle
  - settings:
      zone-mapping: {us-west-2a: us-west1-a, us-west-2b: us-west1-b, us-west-2c: us-east1-b}
  - controller: crash
  - settle
  - expect: {kind: NEG, where: {zone: us-west1-c}, count: 0}
  - expect: {kind: NetworkEndpoint, where: {zone: us-east1-b}, count: 1}
  - expect:
      kind: Service
      name: web
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-east1-b","us-west1-a","us-west1-b"]}'
