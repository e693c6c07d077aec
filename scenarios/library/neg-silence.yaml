# Upstream never retries a failed sync, and a deleted slice causes none.
apiVersion: towtank/v1
kind: Scenario
name: neg-silence
description: After a throttled attach, or the deletion of a slice, the NEG converges with no further event.
steps:
  - apply:
      - apiVersion: v1
        kind: Service
        metadata:
          name: web
          annotations:
            solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'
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
  - settle
  - fault: {call: "compute:AttachNetworkEndpoints", effect: throttle, for: 1m}
  - apply:
      - apiVersion: discovery.k8s.io/v1
        kind: EndpointSlice
        metadata:
          name: web-2
          labels: {kubernetes.io/service-name: web}
        addressType: IPv4
        ports: [{port: 8080}]
        endpoints: [{addresses: ["192.168.0.2"]}]
  - expect: {kind: Event, where: {type: Warning, reason: AttachFailed}, within: 15s}
  - expect: {kind: NetworkEndpoint, count: 2, within: 2m}

  - settle
  - delete: {kind: EndpointSlice, name: web-1}
  - expect: {kind: NetworkEndpoint, where: {ip: 192.168.0.1}, count: 0, within: 12s}
  - expect: {kind: NetworkEndpoint, count: 1}
