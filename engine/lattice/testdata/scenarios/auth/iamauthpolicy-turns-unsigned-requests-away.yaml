apiVersion: towtank/v1
kind: Scenario
name: an IAMAuthPolicy turns unsigned requests away until it is deleted on a route's service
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
  - apply: ../../manifests/auth-policy-on-route.yaml
  - wait: 5s
  - request: {service: web-default, path: /, status: 403}
  - request: {service: web-default, signed: true, reaches: {labels: {app: web}}}
  - expect:
      kind: IAMAuthPolicy
      where:
        status:
          conditions: [{type: Accepted, status: "True", reason: Accepted}, {type: Programmed, status: "True", reason: Programmed}]
  - expect:
      kind: IAMAuthPolicy
      where:
        metadata:
          finalizers: [application-networking.k8s.aws/iam-auth-policy]
          annotations:
            application-networking.k8s.aws/iam-auth-policy-resource-type: Service
            application-networking.k8s.aws/iam-auth-policy-resource-name: web-default
  - mark
  - controller: crash
  - wait: 10m
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - delete: {kind: IAMAuthPolicy}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: an IAMAuthPolicy turns unsigned requests away until it is deleted on a Gateway's network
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
  - wait: 5s
  - request: {service: web-default, path: /, status: 403}
  - request: {service: web-default, signed: true, reaches: {labels: {app: web}}}
  - expect:
      kind: IAMAuthPolicy
      where:
        status:
          conditions: [{type: Accepted, status: "True", reason: Accepted}, {type: Programmed, status: "True", reason: Programmed}]
  - expect:
      kind: IAMAuthPolicy
      where:
        metadata:
          finalizers: [application-networking.k8s.aws/iam-auth-policy]
          annotations:
            application-networking.k8s.aws/iam-auth-policy-resource-type: ServiceNetwork
            application-networking.k8s.aws/iam-auth-policy-resource-name: mesh
  - mark
  - controller: crash
  - wait: 10m
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - delete: {kind: IAMAuthPolicy}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
