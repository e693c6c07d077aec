apiVersion: towtank/v1
kind: Scenario
name: "L21: domains and certificates the first hostname is the custom domain"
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
      metadata: {name: web}
      spec:
        hostnames: [web.example.com, www.example.com]
        parentRefs: [{name: mesh}]
        rules: [{backendRefs: [{name: web, port: 80}]}]
  - settle
  - expect: {kind: LatticeService, where: {customDomain: web.example.com}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L21: domains and certificates or, by Gateway API, the first that a listener admits"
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
      spec: {gatewayClassName: lattice, listeners: [{name: http, protocol: HTTP, port: 80, hostname: '*.team.example.com'}]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        hostnames: [pay.example.com, web.team.example.com]
        parentRefs: [{name: mesh}]
        rules: [{backendRefs: [{name: web, port: 80}]}]
  - settle
  - expect:
      kind: DNSEndpoint
      name: web-dns
      where: {spec: {endpoints: [{dnsName: web.team.example.com, recordType: CNAME, recordTTL: 300}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L21: domains and certificates listeners that name two certificates are refused"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec:
        gatewayClassName: lattice
        listeners:
          - name: https
            protocol: HTTPS
            port: 443
            tls:
              mode: Terminate
              options: {application-networking.k8s.aws/certificate-arn: 'arn:aws:acm:us-west-2:111122223333:certificate/named'}
          - name: other
            protocol: HTTPS
            port: 444
            tls:
              mode: Terminate
              options: {application-networking.k8s.aws/certificate-arn: 'arn:aws:acm:us-west-2:111122223333:certificate/second'}
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L21: domains and certificates plain HTTP needs no certificate"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
  - expect: {kind: Call, where: {api: acm}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L21: domains and certificates HTTPS without a hostname needs none"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/gateway-https.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
  - expect: {kind: LatticeService, where: {certificate: null}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L21: domains and certificates a listener's option comes before any search, and is followed"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/gateway-https.yaml
  - apply: {kind: Certificate, name: named, domains: ['*.example.com']}
  - apply: {kind: Certificate, name: found, domains: [web.example.com]}
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {name: mesh}
      spec:
        gatewayClassName: lattice
        listeners:
          - name: https
            protocol: HTTPS
            port: 443
            tls:
              mode: Terminate
              options: {application-networking.k8s.aws/certificate-arn: 'arn:aws:acm:us-west-2:111122223333:certificate/named'}
  - expect: {kind: LatticeService, where: {certificate: named}, within: 5s}
  - expect: {kind: Call, where: {operation: CreateService}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L21: domains and certificates with no certificate the route is refused, until one is issued"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/gateway-https.yaml
  - apply: {kind: Certificate, name: deep, domains: ['*.com', example.com]}
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: CertificateNotFound}]}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - apply: {kind: Certificate, name: late, domains: [web.example.com]}
  - expect: {kind: LatticeService, where: {certificate: late}, within: 3m}
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L21: domains and certificates a renewed certificate is taken up"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/gateway-https.yaml
  - apply: {kind: Certificate, name: older, domains: [web.example.com]}
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - apply: {kind: Certificate, name: newer, domains: [web.example.com]}
  - expect: {kind: LatticeService, where: {certificate: newer}, within: 10m}
---
apiVersion: towtank/v1
kind: Scenario
name: "L21: domains and certificates a live service outlives its certificate"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/gateway-https.yaml
  - apply: {kind: Certificate, name: web, domains: [web.example.com]}
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - apply: {kind: Certificate, name: web, domains: [web.example.com], status: EXPIRED}
  - wait: 11m
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: CertificateNotFound}]}]}}
  - request: {service: web-default, port: 443, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L21: domains and certificates a failed search is not a missing certificate"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/gateway-https.yaml
  - apply: {kind: Certificate, name: web, domains: [web.example.com]}
  - fault: {call: "acm:*", effect: error}
  - apply: ../../manifests/route-with-hostname.yaml
  - expect: {kind: Event, where: {type: Warning, reason: FailedDeployModel}, within: 5m}
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{reason: CertificateNotFound}]}]}}, count: 0, for: 2m}
---
apiVersion: towtank/v1
kind: Scenario
name: "L21: domains and certificates an edited hostname is refused, and the old one served until it is put back"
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
      metadata: {name: web}
      spec: {hostnames: [new.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]}}
  - expect:
      kind: DNSEndpoint
      name: web-dns
      where: {spec: {endpoints: [{dnsName: web.example.com, recordType: CNAME, recordTTL: 300}]}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Accepted, status: "True", reason: Accepted}]}]}}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
