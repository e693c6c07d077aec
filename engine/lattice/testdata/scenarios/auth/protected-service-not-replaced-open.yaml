apiVersion: towtank/v1
kind: Scenario
name: a protected service is not replaced by an open one after a slip in the policy's target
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
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/service-name-override: front}}
      spec: {hostnames: [], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - wait: 20m
  - expect: {kind: Call, where: {operation: CreateServiceNetworkServiceAssociation}, count: 0}
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Programmed, status: "False", reason: FailedDeployModel}]}]}}
  - request: {service: web-default, path: /, status: 403}
  - request: {service: web-default, signed: true, reaches: {labels: {app: web}}}
  - apply: ../../manifests/auth-policy-on-route.yaml
  - settle
  - expect: {kind: LatticeService, where: {authType: NONE}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a protected service is not replaced by an open one if it is deleted during such a slip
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
  - delete: {kind: LatticeService}
  - wait: 20m
  - expect: {kind: Call, where: {operation: CreateServiceNetworkServiceAssociation}, count: 0}
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Programmed, status: "False", reason: FailedDeployModel}]}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: a protected service is not replaced by an open one if something else has set its auth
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
  - patch: {kind: LatticeService, with: {authType: AWS_IAM}}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/service-name-override: front}}
      spec: {hostnames: [], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - wait: 20m
  - expect: {kind: Call, where: {operation: CreateServiceNetworkServiceAssociation}, count: 0}
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Programmed, status: "False", reason: FailedDeployModel}]}]}}
