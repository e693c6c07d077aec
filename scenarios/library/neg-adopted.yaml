# Upstream's NEGs name no cluster, and cannot be marked afresh. The Service's status is the
# proof that they are its own; once that goes, a ConfigMap keeps the proof.
apiVersion: towtank/v1
kind: Scenario
name: neg-adopted
description: Upstream's NEGs are taken over with no write, and collected after their Service.
settings: {controllers: neg, neg-deletion-limit: 1m}
steps:
  - controller: stop
  - apply:
      - kind: NEG
        name: web
        description: Kubernetes Service
        annotations: {created-by: k8s-hybrid-neg-controller, k8s-service: default/web}
      - {kind: NetworkEndpoint, neg: web, ip: 192.168.0.1, port: 8080}
      - {kind: BackendService, name: edge, negs: [web]}
      - apiVersion: v1
        kind: Service
        metadata:
          name: web
          annotations:
            solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'
            solutions.cloud.google.com/hybrid-neg-status: '{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b","us-west1-c"]}'
          finalizers: [solutions.cloud.google.com/hybrid-neg]
        spec:
          ports: [{port: 80, targetPort: 8080}]
      - apiVersion: discovery.k8s.io/v1
        kind: EndpointSlice
        metadata:
          name: web-1
          labels: {kubernetes.io/service-name: web}
        addressType: IPv4
        ports: [{port: 8080}]
        endpoints: [{addresses: ["192.168.0.1"]}]
  - controller: start
  - expect: {kind: Call, where: {write: true}, count: 0, for: 10m}

  - delete: {kind: Service, name: web}
  - expect: {kind: Service, name: web, count: 0, within: 70s}
  - controller: crash
  - wait: 5m
  - delete: {kind: BackendService, name: edge}
  - expect: {kind: NEG, count: 0, within: 90s}
