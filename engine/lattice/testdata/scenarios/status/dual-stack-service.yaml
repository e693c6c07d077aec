apiVersion: towtank/v1
kind: Scenario
name: "L7: a dual-stack Service refuses the whole route until it is mended"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - patch: {kind: Service, name: web, with: {spec: {ipFamilyPolicy: RequireDualStack, ipFamilies: [IPv4, IPv6]}}}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /api}}], backendRefs: [{name: api, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "False", reason: UnsupportedValue, message: Dual stack Service is not supported}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - patch: {kind: Service, name: web, with: {spec: {ipFamilyPolicy: SingleStack, ipFamilies: [IPv4]}}}
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L7: a dual-stack Service is found behind a missing one"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - patch: {kind: Service, name: web, with: {spec: {ipFamilyPolicy: RequireDualStack, ipFamilies: [IPv4, IPv6]}}}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: absent, port: 80}, {name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "False", reason: UnsupportedValue, message: Dual stack Service is not supported}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L7: a dual-stack Service is reported when a live backend becomes one, which goes on serving"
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
  - patch: {kind: Service, name: web, with: {spec: {ipFamilyPolicy: RequireDualStack, ipFamilies: [IPv4, IPv6]}}}
  - wait: 5s
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "False", reason: UnsupportedValue, message: Dual stack Service is not supported}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L7: a dual-stack Service is named, with the remedy, and no success is announced"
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
  - patch: {kind: Service, name: web, with: {spec: {ipFamilyPolicy: RequireDualStack, ipFamilies: [IPv4, IPv6]}}}
  - settle
  - controller: crash
  - wait: 10m
  - expect: {kind: Event, where: {reason: DeploySucceed}, count: 0}
  - expect:
      kind: Event
      where:
        reason: FailedBuildModel
        message: 'UnsupportedValue: Dual stack Service is not supported: Service default/web has both IPv4 and IPv6 addresses; set its spec.ipFamilyPolicy to SingleStack, or route to a second Service that has one family'
---
apiVersion: towtank/v1
kind: Scenario
name: "L7: a dual-stack Service is told by its slices, if it is headless and has no selector"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {apiVersion: v1, kind: Service, metadata: {name: db}, spec: {clusterIP: None, ports: [{port: 80}]}}
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: ipv6, labels: {kubernetes.io/service-name: db}}
      addressType: IPv6
      ports: [{port: 80}]
      endpoints: [{addresses: ['2001:db8::9']}]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: db, port: 80}]}]}
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
  - expect: {kind: LatticeTarget, where: {id: '2001:db8::9'}}
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: ipv4, labels: {kubernetes.io/service-name: db}}
      addressType: IPv4
      ports: [{port: 80}]
      endpoints: [{addresses: [10.0.9.1]}]
  - wait: 5s
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "False", reason: UnsupportedValue, message: Dual stack Service is not supported}
  - delete: {kind: EndpointSlice, name: ipv6}
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
  - expect: {kind: LatticeTarget, where: {id: 10.0.9.1}}
  - expect: {kind: LatticeTarget, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L7: a dual-stack Service is not told by a slice with no endpoints"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {apiVersion: v1, kind: Service, metadata: {name: db}, spec: {clusterIP: None, ports: [{port: 80}]}}
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: ipv4, labels: {kubernetes.io/service-name: db}}
      addressType: IPv4
      ports: [{port: 80}]
      endpoints: [{addresses: [10.0.9.1]}]
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: ipv6, labels: {kubernetes.io/service-name: db}}
      addressType: IPv6
      ports: [{port: 80}]
      endpoints: [{addresses: ['2001:db8::9']}]
  - patch: {kind: EndpointSlice, name: ipv6, with: {endpoints: []}}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: db, port: 80}]}]}
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
  - expect: {kind: LatticeTarget, where: {id: 10.0.9.1}}
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: ipv6, labels: {kubernetes.io/service-name: db}}
      addressType: IPv6
      ports: [{port: 80}]
      endpoints: [{addresses: ['2001:db8::9']}]
  - wait: 5s
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "False", reason: UnsupportedValue, message: Dual stack Service is not supported}
---
apiVersion: towtank/v1
kind: Scenario
name: "L7: a dual-stack Service is no concern of an import of its name"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - patch: {kind: Service, name: web, with: {spec: {ipFamilyPolicy: RequireDualStack, ipFamilies: [IPv4, IPv6]}}}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceImport
      metadata: {name: web, annotations: {}}
      spec: {type: ClusterSetIP, ports: [{port: 80}]}
  - apply: ../../manifests/route-to-import.yaml
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
