apiVersion: towtank/v1
kind: Scenario
name: an IAMAuthPolicy is put in force even if the route's cache has missed it
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {watch: IAMAuthPolicy, effect: stale, for: 5m}
  - apply: ../../manifests/auth-policy-on-route.yaml
  - apply: ../../manifests/route-to-web.yaml
  - wait: 4m
  - expect: {kind: Call, where: {operation: CreateServiceNetworkServiceAssociation}, count: 0}
  - settle
  - request: {service: web-default, path: /, status: 403}
  - request: {service: web-default, signed: true, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: an IAMAuthPolicy follows an edit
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
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: web}, policy: '{"Statement": []}'}
  - settle
  - expect: {kind: Call, where: {operation: PutAuthPolicy}, count: 1}
  - expect: {kind: Call, where: {operation: UpdateService}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: an IAMAuthPolicy is put back within 5 min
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
  - patch: {kind: LatticeService, with: {authType: NONE}}
  - expect: {kind: LatticeService, where: {authType: AWS_IAM}, within: 5m}
---
apiVersion: towtank/v1
kind: Scenario
name: an IAMAuthPolicy is on a service that is made anew before that joins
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
  - delete: {kind: LatticeService}
  - expect: {kind: LatticeService, where: {networks: [mesh]}, within: 10m}
  - expect: {kind: LatticeService, where: {authType: AWS_IAM}}
---
apiVersion: towtank/v1
kind: Scenario
name: an IAMAuthPolicy is on both services after a change of name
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
      metadata: {name: web, annotations: {application-networking.k8s.aws/service-name-override: front}}
      spec: {hostnames: [], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - expect: {kind: LatticeService, where: {networks: [mesh]}, count: 2, within: 10m}
  - expect: {kind: LatticeService, where: {authType: AWS_IAM}, count: 2}
  - settle
---
apiVersion: towtank/v1
kind: Scenario
name: an IAMAuthPolicy gives way to an older one, and takes over with no gap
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
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: web}, policy: '{"Statement": []}'}
  - settle
  - expect:
      kind: IAMAuthPolicy
      name: second
      where: {status: {conditions: [{type: Accepted, status: "False", reason: Conflicted}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - delete: {kind: IAMAuthPolicy, name: web}
  - settle
  - expect: {kind: Call, where: {operation: PutAuthPolicy}, count: 1}
  - expect: {kind: Call, where: {operation: UpdateService}, count: 0}
  - expect: {kind: Call, where: {operation: DeleteAuthPolicy}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: an IAMAuthPolicy moves to another route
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
        targetRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: api}
        policy: '{"Statement": [{"Effect": "Allow", "Principal": "111122223333"}]}'
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - request: {service: api-default, status: 403}
---
apiVersion: towtank/v1
kind: Scenario
name: an IAMAuthPolicy that is deleted just before its route never leaves the service open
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
  - delete: {kind: IAMAuthPolicy}
  - wait: 1s
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: LatticeService, count: 0}
  - expect: {kind: IAMAuthPolicy, count: 0}
  - expect: {kind: Call, where: {operation: UpdateService}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: an IAMAuthPolicy is taken off again after a crash in its first write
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
  - fault: {call: "lattice:UpdateService", effect: crashAfter, times: 1}
  - apply: ../../manifests/auth-policy-on-route.yaml
  - wait: 2s
  - delete: {kind: IAMAuthPolicy}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: an IAMAuthPolicy leaves alone the auth that something else has set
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
  - apply: ../../manifests/route-to-api.yaml
  - settle
  - expect: {kind: LatticeService, where: {authType: AWS_IAM}}
