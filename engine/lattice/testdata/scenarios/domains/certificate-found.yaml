apiVersion: towtank/v1
kind: Scenario
name: "L21: the certificate that is found is the newest"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/gateway-https.yaml
  - apply: {kind: Certificate, name: older, domains: [web.example.com]}
  - wait: 1m
  - apply: {kind: Certificate, name: newer, domains: [web.example.com]}
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect: {kind: LatticeService, where: {certificate: newer}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L21: the certificate that is found is exact before it is new"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/gateway-https.yaml
  - apply: {kind: Certificate, name: older, domains: [web.example.com]}
  - wait: 1m
  - apply: {kind: Certificate, name: newer, domains: ['*.example.com']}
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect: {kind: LatticeService, where: {certificate: older}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L21: the certificate that is found can be a wildcard"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/gateway-https.yaml
  - apply: {kind: Certificate, name: older, domains: ['*.example.com']}
  - wait: 1m
  - apply: {kind: Certificate, name: newer, domains: [api.example.com]}
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect: {kind: LatticeService, where: {certificate: older}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L21: the certificate that is found can match by an alternative name"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/gateway-https.yaml
  - apply: {kind: Certificate, name: older, domains: [example.org, web.example.com]}
  - wait: 1m
  - apply: {kind: Certificate, name: newer, domains: ['*.example.com']}
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect: {kind: LatticeService, where: {certificate: older}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L21: the certificate that is found is issued"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/gateway-https.yaml
  - apply: {kind: Certificate, name: older, domains: ['*.example.com']}
  - wait: 1m
  - apply: {kind: Certificate, name: newer, domains: [web.example.com], status: PENDING_VALIDATION}
  - apply: ../../manifests/route-with-hostname.yaml
  - settle
  - expect: {kind: LatticeService, where: {certificate: older}}
