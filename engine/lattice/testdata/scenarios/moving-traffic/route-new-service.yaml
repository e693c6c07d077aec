apiVersion: towtank/v1
kind: Scenario
name: a route's new service is published only once it serves, and the old one serves for the record's time to live after that
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - mark
  - apply: {kind: LatticeTiming, registrationDelay: 1m}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/service-name-override: front}}
      spec: {hostnames: [new.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - expect: {kind: DNSEndpoint, where: {spec: {endpoints: [{dnsName: new.example.com}]}}, within: 10m}
  - request: {service: front, reaches: {labels: {app: web}}}
  - expect: {kind: LatticeService, where: {networks: [mesh]}, count: 2, for: 280s}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - settle
  - expect: {kind: LatticeService, count: 1}
  - expect: {kind: LatticeTargetGroup, count: 1}
  - request: {service: front, reaches: {labels: {app: web}}}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a route's new service is dropped if the name is put back meanwhile
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - mark
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/service-name-override: front}}
      spec: {hostnames: [new.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - expect: {kind: LatticeService, count: 2, within: 1m}
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect: {kind: LatticeService, name: web-default, count: 1}
  - expect: {kind: LatticeService, count: 1}
  - expect:
      kind: DNSEndpoint
      name: web-dns
      where: {spec: {endpoints: [{dnsName: web.example.com, recordType: CNAME, recordTTL: 300}]}}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a route's new service takes the same domain over only once it is healthy, and the gap is an outage
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - mark
  - apply: {kind: LatticeTiming, registrationDelay: 1m}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/service-name-override: front}}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - expect: {kind: LatticeService, name: web-default, where: {networks: []}, within: 10m}
  - request: {service: front, reaches: {labels: {app: web}}}
  - settle
  - expect: {kind: LatticeService, name: front, where: {networks: [mesh]}}
  - expect: {kind: Outage, where: {cause: noTarget}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: a route's new service takes an imported group over, and the gap is an outage
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceExport
      metadata: {name: web, annotations: {application-networking.k8s.aws/federation: amazon-vpc-lattice}}
      spec: {exportedPorts: [{port: 80, routeType: HTTP}]}
  - settle
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceImport
      metadata: {name: web, annotations: {}}
      spec: {type: ClusterSetIP, ports: [{port: 80}]}
  - apply: ../../manifests/route-to-import.yaml
  - settle
  - mark
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/service-name-override: front}}
      spec: {hostnames: [], parentRefs: [{name: mesh}], rules: [{backendRefs: [{kind: ServiceImport, name: web}]}]}
  - settle
  - request: {service: front, reaches: {labels: {app: web}}}
  - expect: {kind: LatticeService, count: 1}
  - expect: {kind: Outage, where: {cause: noTarget}}
