apiVersion: towtank/v1
kind: Scenario
name: a backend whose grant is deleted gets no more requests while new rules are over the quota
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: web, namespace: bank}
      spec: {selector: {app: web}, ports: [{port: 80}]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1beta1
      kind: ReferenceGrant
      metadata: {name: routes, namespace: bank}
      spec: {from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: default}], to: [{group: '', kind: Service}]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, namespace: bank, port: 80}]}]}
  - settle
  - apply: {kind: Quota, name: lattice-rules, limit: 1}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /more}}], backendRefs: [{name: api, port: 80}]}
          - {backendRefs: [{name: web, namespace: bank, port: 80}]}
  - wait: 1m
  - delete: {kind: ReferenceGrant, namespace: bank}
  - wait: 1m
  - request: {service: web-default, path: /, status: 500}
---
apiVersion: towtank/v1
kind: Scenario
name: a backend whose grant is deleted gets no more requests from the last service, while its successor cannot be made
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: web, namespace: bank}
      spec: {selector: {app: web}, ports: [{port: 80}]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1beta1
      kind: ReferenceGrant
      metadata: {name: routes, namespace: bank}
      spec: {from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: default}], to: [{group: '', kind: Service}]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, namespace: bank, port: 80}]}]}
  - settle
  - fault: {call: "lattice:CreateService", effect: error, code: AccessDeniedException}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/service-name-override: front}}
      spec: {hostnames: [], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, namespace: bank, port: 80}]}]}
  - wait: 1m
  - delete: {kind: ReferenceGrant, namespace: bank}
  - wait: 1m
  - request: {service: web-default, path: /, status: 500}
