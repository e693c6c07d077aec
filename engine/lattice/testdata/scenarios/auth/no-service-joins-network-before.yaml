apiVersion: towtank/v1
kind: Scenario
name: "no service joins a network before its policy is in force kind: HTTPRoute, name: web, while PutAuthPolicy fails"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "lattice:PutAuthPolicy", effect: error, code: AccessDeniedException}
  - apply: ../../manifests/auth-policy-on-route.yaml
  - apply: ../../manifests/route-to-web.yaml
  - wait: 3m
  - controller: crash
  - wait: 5m
  - expect: {kind: Call, where: {operation: CreateServiceNetworkServiceAssociation}, count: 0}
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Programmed, status: "False"}]}]}}}
  - expect: {kind: IAMAuthPolicy, where: {status: {conditions: [{type: Programmed, status: "False"}]}}}
  - heal
  - settle
  - expect: {kind: LatticeService, where: {networks: [mesh]}}
  - request: {service: web-default, path: /, status: 403}
  - request: {service: web-default, signed: true, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "no service joins a network before its policy is in force kind: HTTPRoute, name: web, while UpdateService fails"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "lattice:UpdateService", effect: error, code: AccessDeniedException}
  - apply: ../../manifests/auth-policy-on-route.yaml
  - apply: ../../manifests/route-to-web.yaml
  - wait: 3m
  - controller: crash
  - wait: 5m
  - expect: {kind: Call, where: {operation: CreateServiceNetworkServiceAssociation}, count: 0}
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Programmed, status: "False"}]}]}}}
  - expect: {kind: IAMAuthPolicy, where: {status: {conditions: [{type: Programmed, status: "False"}]}}}
  - heal
  - settle
  - expect: {kind: LatticeService, where: {networks: [mesh]}}
  - request: {service: web-default, path: /, status: 403}
  - request: {service: web-default, signed: true, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "no service joins a network before its policy is in force kind: HTTPRoute, name: web, while GetAuthPolicy fails"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "lattice:GetAuthPolicy", effect: error, code: AccessDeniedException}
  - apply: ../../manifests/auth-policy-on-route.yaml
  - apply: ../../manifests/route-to-web.yaml
  - wait: 3m
  - controller: crash
  - wait: 5m
  - expect: {kind: Call, where: {operation: CreateServiceNetworkServiceAssociation}, count: 0}
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Programmed, status: "False"}]}]}}}
  - expect: {kind: IAMAuthPolicy, where: {status: {conditions: [{type: Programmed, status: "False"}]}}}
  - heal
  - settle
  - expect: {kind: LatticeService, where: {networks: [mesh]}}
  - request: {service: web-default, path: /, status: 403}
  - request: {service: web-default, signed: true, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "no service joins a network before its policy is in force kind: Gateway, name: mesh, while PutAuthPolicy fails"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "lattice:PutAuthPolicy", effect: error, code: AccessDeniedException}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: IAMAuthPolicy
      metadata: {name: web}
      spec:
        targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}
        policy: '{"Statement": [{"Effect": "Allow", "Principal": "111122223333"}]}'
  - apply: ../../manifests/route-to-web.yaml
  - wait: 3m
  - controller: crash
  - wait: 5m
  - expect: {kind: Call, where: {operation: CreateServiceNetworkServiceAssociation}, count: 0}
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Programmed, status: "False"}]}]}}}
  - expect: {kind: IAMAuthPolicy, where: {status: {conditions: [{type: Programmed, status: "False"}]}}}
  - heal
  - settle
  - expect: {kind: LatticeService, where: {networks: [mesh]}}
  - request: {service: web-default, path: /, status: 403}
  - request: {service: web-default, signed: true, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "no service joins a network before its policy is in force kind: Gateway, name: mesh, while UpdateServiceNetwork fails"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - fault: {call: "lattice:UpdateServiceNetwork", effect: error, code: AccessDeniedException}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: IAMAuthPolicy
      metadata: {name: web}
      spec:
        targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}
        policy: '{"Statement": [{"Effect": "Allow", "Principal": "111122223333"}]}'
  - apply: ../../manifests/route-to-web.yaml
  - wait: 3m
  - controller: crash
  - wait: 5m
  - expect: {kind: Call, where: {operation: CreateServiceNetworkServiceAssociation}, count: 0}
  - expect: {kind: HTTPRoute, where: {status: {parents: [{conditions: [{type: Programmed, status: "False"}]}]}}}
  - expect: {kind: IAMAuthPolicy, where: {status: {conditions: [{type: Programmed, status: "False"}]}}}
  - heal
  - settle
  - expect: {kind: LatticeService, where: {networks: [mesh]}}
  - request: {service: web-default, path: /, status: 403}
  - request: {service: web-default, signed: true, reaches: {labels: {app: web}}}
