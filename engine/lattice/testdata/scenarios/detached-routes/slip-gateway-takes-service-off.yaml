apiVersion: towtank/v1
kind: Scenario
name: a slip in a Gateway takes a service off its network, and undoing it brings the same one back its class
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec:
        gatewayClassName: lattice
        listeners:
          - name: http
            protocol: HTTP
            port: 80
            allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {team: shop}}}}
  - patch: {kind: Namespace, name: default, with: {metadata: {labels: {team: shop}}}}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        hostnames: [web.example.com]
        parentRefs: [{name: mesh, sectionName: http}]
        rules: [{backendRefs: [{name: web, port: 80}]}]
  - settle
  - mark
  - patch: {kind: Gateway, name: mesh, with: {spec: {gatewayClassName: slip}}}
  - expect: {kind: Event, where: {type: Warning, reason: ServiceDetached}, within: 5m}
  - settle
  - expect: {kind: LatticeService, where: {status: ACTIVE, networks: []}, count: 1}
  - expect:
      kind: DNSEndpoint
      name: web-dns
      where: {spec: {endpoints: [{dnsName: web.example.com, recordType: CNAME, recordTTL: 300}]}}
  - controller: crash
  - rollout: {name: web}
  - wait: 3h
  - expect: {kind: Event, where: {reason: ServiceDetached}, count: {min: 5}}
  - patch: {kind: Gateway, name: mesh, with: {spec: {gatewayClassName: lattice}}}
  - settle
  - expect: {kind: LatticeService, where: {networks: [mesh], tags: {application-networking.k8s.aws/UnusedSince: null}}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - expect: {kind: Call, where: {operation: CreateService}, count: 0}
  - expect: {kind: Call, where: {operation: CreateTargetGroup}, count: 0}
  - expect: {kind: Call, where: {operation: CreateRule}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a slip in a Gateway takes a service off its network, and undoing it brings the same one back a listener's name
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec:
        gatewayClassName: lattice
        listeners:
          - name: http
            protocol: HTTP
            port: 80
            allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {team: shop}}}}
  - patch: {kind: Namespace, name: default, with: {metadata: {labels: {team: shop}}}}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        hostnames: [web.example.com]
        parentRefs: [{name: mesh, sectionName: http}]
        rules: [{backendRefs: [{name: web, port: 80}]}]
  - settle
  - mark
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec: {gatewayClassName: lattice, listeners: [{name: htp, protocol: HTTP, port: 80}]}
  - expect: {kind: Event, where: {type: Warning, reason: ServiceDetached}, within: 5m}
  - settle
  - expect: {kind: LatticeService, where: {status: ACTIVE, networks: []}, count: 1}
  - expect:
      kind: DNSEndpoint
      name: web-dns
      where: {spec: {endpoints: [{dnsName: web.example.com, recordType: CNAME, recordTTL: 300}]}}
  - controller: crash
  - rollout: {name: web}
  - wait: 3h
  - expect: {kind: Event, where: {reason: ServiceDetached}, count: {min: 5}}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 80}]}
  - settle
  - expect: {kind: LatticeService, where: {networks: [mesh], tags: {application-networking.k8s.aws/UnusedSince: null}}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - expect: {kind: Call, where: {operation: CreateService}, count: 0}
  - expect: {kind: Call, where: {operation: CreateTargetGroup}, count: 0}
  - expect: {kind: Call, where: {operation: CreateRule}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a slip in a Gateway takes a service off its network, and undoing it brings the same one back a namespace's label
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec:
        gatewayClassName: lattice
        listeners:
          - name: http
            protocol: HTTP
            port: 80
            allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {team: shop}}}}
  - patch: {kind: Namespace, name: default, with: {metadata: {labels: {team: shop}}}}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        hostnames: [web.example.com]
        parentRefs: [{name: mesh, sectionName: http}]
        rules: [{backendRefs: [{name: web, port: 80}]}]
  - settle
  - mark
  - patch: {kind: Namespace, name: default, with: {metadata: {labels: {team: shp}}}}
  - expect: {kind: Event, where: {type: Warning, reason: ServiceDetached}, within: 5m}
  - settle
  - expect: {kind: LatticeService, where: {status: ACTIVE, networks: []}, count: 1}
  - expect:
      kind: DNSEndpoint
      name: web-dns
      where: {spec: {endpoints: [{dnsName: web.example.com, recordType: CNAME, recordTTL: 300}]}}
  - controller: crash
  - rollout: {name: web}
  - wait: 3h
  - expect: {kind: Event, where: {reason: ServiceDetached}, count: {min: 5}}
  - patch: {kind: Namespace, name: default, with: {metadata: {labels: {team: shop}}}}
  - settle
  - expect: {kind: LatticeService, where: {networks: [mesh], tags: {application-networking.k8s.aws/UnusedSince: null}}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - expect: {kind: Call, where: {operation: CreateService}, count: 0}
  - expect: {kind: Call, where: {operation: CreateTargetGroup}, count: 0}
  - expect: {kind: Call, where: {operation: CreateRule}, count: 0}
