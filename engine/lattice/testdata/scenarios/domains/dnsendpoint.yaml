apiVersion: towtank/v1
kind: Scenario
name: "L22: a DNSEndpoint is owned by the route, and goes with it"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect:
      kind: DNSEndpoint
      name: web-dns
      where: {spec: {endpoints: [{dnsName: web.example.com, recordType: CNAME, recordTTL: 300}]}}
  - expect: {kind: DNSEndpoint, where: {metadata: {ownerReferences: [{kind: HTTPRoute, name: web, controller: true}]}}}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: DNSEndpoint, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L22: a DNSEndpoint has a shortened name if the route's is too long"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata:
        name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: DNSEndpoint, where: {spec: {endpoints: [{dnsName: web.example.com}]}}, count: 1}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: DNSEndpoint, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L22: a DNSEndpoint needs a custom domain"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - mark
  - expect: {kind: DNSEndpoint, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L22: a DNSEndpoint waits for the service"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "lattice:CreateService", effect: error}
  - apply: ../../manifests/route-with-hostname.yaml
  - wait: 3m
  - expect: {kind: DNSEndpoint, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L22: a DNSEndpoint waits for a network"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - delete: {kind: ServiceNetwork}
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect: {kind: DNSEndpoint, count: 0}
  - apply: {kind: ServiceNetwork, name: mesh}
  - expect: {kind: DNSEndpoint, within: 7m}
---
apiVersion: towtank/v1
kind: Scenario
name: "L22: a DNSEndpoint is not made for a hostname that a live service cannot take"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - mark
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect: {kind: DNSEndpoint, count: 0}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L22: a DNSEndpoint comes back at once if deleted"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - delete: {kind: DNSEndpoint}
  - wait: 5s
  - expect:
      kind: DNSEndpoint
      name: web-dns
      where: {spec: {endpoints: [{dnsName: web.example.com, recordType: CNAME, recordTTL: 300}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L22: a DNSEndpoint is put right at once if edited"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - patch: {kind: DNSEndpoint, with: {spec: {endpoints: [{dnsName: other.example.com, recordType: A, targets: [10.0.0.1]}]}}}
  - wait: 5s
  - expect:
      kind: DNSEndpoint
      name: web-dns
      where: {spec: {endpoints: [{dnsName: web.example.com, recordType: CNAME, recordTTL: 300}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L22: a DNSEndpoint goes when the route loses its service"
settings: {detached-service-retention: 1h}
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        hostnames: [web.example.com]
        parentRefs: [{name: mesh, sectionName: absent}]
        rules: [{backendRefs: [{name: web, port: 80}]}]
  - settle
  - expect:
      kind: DNSEndpoint
      name: web-dns
      where: {spec: {endpoints: [{dnsName: web.example.com, recordType: CNAME, recordTTL: 300}]}}
  - wait: 1h
  - expect: {kind: DNSEndpoint, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L22: a DNSEndpoint of someone else's is left as it is"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: externaldns.k8s.io/v1alpha1
      kind: DNSEndpoint
      metadata: {name: web-dns}
      spec: {endpoints: [{dnsName: mine.example.com, recordType: CNAME, recordTTL: 300, targets: [example.org]}]}
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect:
      kind: DNSEndpoint
      name: web-dns
      where: {spec: {endpoints: [{dnsName: mine.example.com, recordType: CNAME, recordTTL: 300}]}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - delete: {kind: HTTPRoute}
  - settle
  - expect:
      kind: DNSEndpoint
      name: web-dns
      where: {spec: {endpoints: [{dnsName: mine.example.com, recordType: CNAME, recordTTL: 300}]}}
