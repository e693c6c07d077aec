apiVersion: towtank/v1
kind: Scenario
name: a target stays protected until its policy is in force on the next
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
  - fault: {call: "lattice:PutAuthPolicy", effect: error, code: AccessDeniedException}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: IAMAuthPolicy
      metadata: {name: web}
      spec:
        targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}
        policy: '{"Statement": [{"Effect": "Allow", "Principal": "111122223333"}]}'
  - wait: 5m
  - controller: crash
  - wait: 5m
  - request: {service: web-default, path: /, status: 403}
  - request: {service: web-default, signed: true, reaches: {labels: {app: web}}}
  - heal
  - settle
  - expect: {kind: LatticeService, where: {authType: NONE}}
  - request: {service: web-default, path: /, status: 403}
  - request: {service: web-default, signed: true, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a target stays protected while its policy moves twice, and no longer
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
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: api}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: api, port: 80}]}]}
  - settle
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: IAMAuthPolicy
      metadata: {name: web}
      spec:
        targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}
        policy: '{"Statement": [{"Effect": "Allow", "Principal": "111122223333"}]}'
  - wait: 2s
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: IAMAuthPolicy
      metadata: {name: web}
      spec:
        targetRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: api}
        policy: '{"Statement": [{"Effect": "Allow", "Principal": "111122223333"}]}'
  - controller: crash
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - request: {service: api-default, status: 403}
---
apiVersion: towtank/v1
kind: Scenario
name: a target stays protected if its policy moves to a target that an older one has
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
      metadata: {name: api}
      spec:
        targetRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: api}
        policy: '{"Statement": [{"Effect": "Allow", "Principal": "111122223333"}]}'
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: api}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: api, port: 80}]}]}
  - wait: 1m
  - apply: ../../manifests/auth-policy-on-route.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: IAMAuthPolicy
      metadata: {name: web}
      spec:
        targetRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: api}
        policy: '{"Statement": [{"Effect": "Allow", "Principal": "111122223333"}]}'
  - settle
  - request: {service: web-default, path: /, status: 403}
  - request: {service: web-default, signed: true, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a target stays protected if the policy that replaces its own is not valid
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
      metadata: {name: second}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: web}, policy: '{'}
  - delete: {kind: IAMAuthPolicy, name: web}
  - settle
  - request: {service: web-default, path: /, status: 403}
  - request: {service: web-default, signed: true, reaches: {labels: {app: web}}}
  - delete: {kind: IAMAuthPolicy, name: second}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a target stays protected while its Gateway, its route and its policy are deleted together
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
  - fault: {call: "lattice:DeleteServiceNetworkServiceAssociation", effect: error, code: AccessDeniedException}
  - delete: {kind: IAMAuthPolicy}
  - delete: {kind: Gateway}
  - delete: {kind: HTTPRoute}
  - wait: 5m
  - request: {service: web-default, path: /, status: 403}
  - heal
  - settle
  - expect: {kind: IAMAuthPolicy, count: 0}
