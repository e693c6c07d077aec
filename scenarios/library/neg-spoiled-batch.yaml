# An attach takes all of its endpoints or none. Upstream mixes IPv6 slices in, and
# so attaches nothing. Here those are passed over, and a refused batch is halved.
apiVersion: towtank/v1
kind: Scenario
name: neg-spoiled-batch
description: An IPv6 slice, and an address that Compute refuses, hold up no other endpoint.
steps:
  - apply:
      - {kind: ComputeProject, subnets: [172.16.0.0/20]}
      - apiVersion: discovery.k8s.io/v1
        kind: EndpointSlice
        metadata:
          name: web-4
          labels: {kubernetes.io/service-name: web}
        addressType: IPv4
        ports: [{port: 8080}]
        endpoints: [{addresses: ["192.168.0.1"]}, {addresses: ["192.168.0.2"]}, {addresses: ["172.16.0.9"]}, {addresses: ["192.168.0.3"]}]
      - apiVersion: discovery.k8s.io/v1
        kind: EndpointSlice
        metadata:
          name: web-6
          labels: {kubernetes.io/service-name: web}
        addressType: IPv6
        ports: [{port: 8080}]
        endpoints: [{addresses: ["2001:db8::1"]}]
      - apiVersion: v1
        kind: Service
        metadata:
          name: web
          annotations:
            solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'
        spec:
          ports: [{port: 80, targetPort: 8080}]
  - expect: {kind: NetworkEndpoint, count: 3, within: 30s}
  - expect: {kind: Event, where: {type: Warning, reason: AttachFailed}, within: 5s}
  - settle
  - apply: {kind: ComputeProject, subnets: []}
  - expect: {kind: NetworkEndpoint, count: 4, within: 140s}
