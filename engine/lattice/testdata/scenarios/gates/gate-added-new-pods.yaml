apiVersion: towtank/v1
kind: Scenario
name: "L19: the gate is added to new pods behind an HTTPRoute, and no others"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - settle
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - wait: 2s
  - expect:
      kind: Pod
      where: {spec: {readinessGates: [{conditionType: application-networking.k8s.aws/pod-readiness-gate}]}}
      count: 2
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: the gate is added to new pods behind a GRPCRoute"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply: ../../manifests/gateway-https.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: GRPCRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - wait: 2s
  - expect:
      kind: Pod
      where: {spec: {readinessGates: [{conditionType: application-networking.k8s.aws/pod-readiness-gate}]}}
      count: 2
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: the gate is added to new pods behind an export"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceExport
      metadata: {name: web, annotations: {application-networking.k8s.aws/federation: amazon-vpc-lattice}}
      spec: {exportedPorts: []}
  - settle
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - wait: 2s
  - expect:
      kind: Pod
      where: {spec: {readinessGates: [{conditionType: application-networking.k8s.aws/pod-readiness-gate}]}}
      count: 2
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: the gate is added to new pods but not in a namespace without the label"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - wait: 2s
  - expect:
      kind: Pod
      where: {spec: {readinessGates: [{conditionType: application-networking.k8s.aws/pod-readiness-gate}]}}
      count: 0
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: the gate is added to new pods but not behind another controller's route"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply: ../../manifests/foreign-gateway.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: proxy}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - wait: 2s
  - expect:
      kind: Pod
      where: {spec: {readinessGates: [{conditionType: application-networking.k8s.aws/pod-readiness-gate}]}}
      count: 0
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: the gate is added to new pods but not behind a rule without weight"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80, weight: 0}]}]}
  - settle
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - wait: 2s
  - expect:
      kind: Pod
      where: {spec: {readinessGates: [{conditionType: application-networking.k8s.aws/pod-readiness-gate}]}}
      count: 0
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: the gate is added to new pods but not behind a rule that repeats a match"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: api, port: 80}]}, {backendRefs: [{name: web, port: 80}]}]}
  - settle
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - wait: 2s
  - expect:
      kind: Pod
      where: {spec: {readinessGates: [{conditionType: application-networking.k8s.aws/pod-readiness-gate}]}}
      count: 1
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: the gate is added to new pods but not behind a TLSRoute"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply: ../../manifests/gateway-tls-passthrough.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: TLSRoute
      metadata: {name: web}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - wait: 2s
  - expect:
      kind: Pod
      where: {spec: {readinessGates: [{conditionType: application-networking.k8s.aws/pod-readiness-gate}]}}
      count: 0
