apiVersion: towtank/v1
kind: Scenario
name: upstream's example works unchanged
settings: {controllers: neg}
x-spec:
  needs: ../../../../../../shared/upstream
steps:
  - apply: ../../../../../../shared/upstream/examples/neg/nginx-service.yaml
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: nginx}
      spec:
        replicas: 2
        selector: {matchLabels: {app.kubernetes.io/name: nginx}}
        template:
          metadata: {labels: {app.kubernetes.io/name: nginx}}
          spec: {containers: [{name: nginx, image: nginx, ports: [{name: app, containerPort: 80}]}]}
  - settle
  - expect: {kind: Event, where: {type: Warning}, count: 0}
  - expect: {kind: NEG, name: nginx-80, count: 3}
  - expect: {kind: NetworkEndpoint, where: {neg: nginx-80, port: 80}, count: 2}
  - expect:
      kind: Service
      name: nginx
      where:
        metadata:
          annotations:
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"nginx-80"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
  - delete: {kind: Service, name: nginx}
  - settle
  - expect: {kind: NEG, count: 0}
