apiVersion: towtank/v1
kind: Scenario
name: a policy with a slip in it keeps a new service off its network, and unnamed
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: IAMAuthPolicy
      metadata: {name: web}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: web}, policy: 'allow all'}
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect: {kind: IAMAuthPolicy, where: {status: {conditions: [{type: Accepted, status: "False", reason: Invalid}]}}}
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Programmed, status: "False", reason: FailedDeployModel}]}]}}
  - expect: {kind: Call, where: {operation: CreateServiceNetworkServiceAssociation}, count: 0}
  - expect: {kind: HTTPRoute, where: {metadata: {annotations: null}}}
  - apply: ../../manifests/auth-policy-on-route.yaml
  - settle
  - request: {service: web-default, path: /, status: 403}
  - request: {service: web-default, signed: true, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a policy with a slip in it does so for a TLSRoute, which it cannot be for
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/gateway-tls-passthrough.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: IAMAuthPolicy
      metadata: {name: web}
      spec:
        targetRef: {group: gateway.networking.k8s.io, kind: TLSRoute, name: web}
        policy: '{"Statement": [{"Effect": "Allow", "Principal": "111122223333"}]}'
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: TLSRoute
      metadata: {name: web}
      spec: {hostnames: [web.example.com], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: Call, where: {operation: CreateServiceNetworkServiceAssociation}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a policy with a slip in it in its document leaves the last one in force
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/auth-policy-on-route.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - mark
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: IAMAuthPolicy
      metadata: {name: web}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: web}, policy: '{'}
  - settle
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - request: {service: web-default, path: /, status: 403}
  - request: {service: web-default, signed: true, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a policy with a slip in it in its target leaves the last one protected
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/auth-policy-on-route.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - mark
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: IAMAuthPolicy
      metadata: {name: web}
      spec:
        targetRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: wbe}
        policy: '{"Statement": [{"Effect": "Allow", "Principal": "111122223333"}]}'
  - settle
  - expect: {kind: IAMAuthPolicy, where: {status: {conditions: [{type: Accepted, status: "False", reason: TargetNotFound}]}}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - delete: {kind: IAMAuthPolicy}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a policy with a slip in it in its Gateway leaves the network protected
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
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: IAMAuthPolicy
      metadata: {name: web}
      spec:
        targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}
        policy: '{"Statement": [{"Effect": "Allow", "Principal": "111122223333"}]}'
  - settle
  - mark
  - patch: {kind: Gateway, name: mesh, with: {spec: {gatewayClassName: slip}}}
  - settle
  - expect: {kind: Call, where: {operation: UpdateServiceNetwork}, count: 0}
  - patch: {kind: Gateway, name: mesh, with: {spec: {gatewayClassName: lattice}}}
  - settle
  - request: {service: web-default, path: /, status: 403}
  - request: {service: web-default, signed: true, reaches: {labels: {app: web}}}
