apiVersion: towtank/v1
kind: Scenario
name: a listener that names a certificate of another namespace needs a ReferenceGrant but serves without one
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
      spec:
        gatewayClassName: lattice
        listeners: [{name: https, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: shop, namespace: other}]}}]
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect:
      kind: Gateway
      name: mesh
      where:
        status:
          listeners:
            - conditions:
                - {type: ResolvedRefs, status: "False", reason: RefNotPermitted}
                - {type: Programmed, status: "True", reason: Programmed}
      within: 5s
  - request: {service: web-default, port: 443, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a listener that names a certificate of another namespace needs a ReferenceGrant and follows its coming and going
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
      spec:
        gatewayClassName: lattice
        listeners: [{name: https, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: shop, namespace: other}]}}]
  - settle
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: ReferenceGrant
      metadata: {name: shop, namespace: other}
      spec:
        from: [{group: gateway.networking.k8s.io, kind: Gateway, namespace: default}]
        to: [{group: '', kind: Secret, name: shop}]
  - expect:
      kind: Gateway
      name: mesh
      where: {status: {listeners: [{conditions: [{type: ResolvedRefs, status: "True", reason: ResolvedRefs}]}]}}
      within: 5s
  - delete: {kind: ReferenceGrant}
  - expect:
      kind: Gateway
      name: mesh
      where:
        status:
          listeners:
            - conditions:
                - {type: ResolvedRefs, status: "False", reason: RefNotPermitted}
                - {type: Programmed, status: "True", reason: Programmed}
      within: 5s
---
apiVersion: towtank/v1
kind: Scenario
name: a listener that names a certificate of another namespace needs a ReferenceGrant which may be for all Secrets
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
      spec:
        gatewayClassName: lattice
        listeners: [{name: https, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: shop, namespace: other}]}}]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: ReferenceGrant
      metadata: {name: shop, namespace: other}
      spec: {from: [{group: gateway.networking.k8s.io, kind: Gateway, namespace: default}], to: [{group: '', kind: Secret}]}
  - settle
  - expect:
      kind: Gateway
      name: mesh
      where: {status: {listeners: [{conditions: [{type: ResolvedRefs, status: "True", reason: ResolvedRefs}]}]}}
      within: 5s
---
apiVersion: towtank/v1
kind: Scenario
name: a listener that names a certificate of another namespace needs a ReferenceGrant for that Secret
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
      spec:
        gatewayClassName: lattice
        listeners: [{name: https, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: shop, namespace: other}]}}]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: ReferenceGrant
      metadata: {name: shop, namespace: other}
      spec:
        from: [{group: gateway.networking.k8s.io, kind: Gateway, namespace: default}]
        to: [{group: '', kind: Secret, name: web}]
  - settle
  - expect:
      kind: Gateway
      name: mesh
      where:
        status:
          listeners:
            - conditions:
                - {type: ResolvedRefs, status: "False", reason: RefNotPermitted}
                - {type: Programmed, status: "True", reason: Programmed}
      within: 5s
---
apiVersion: towtank/v1
kind: Scenario
name: a listener that names a certificate of another namespace needs a ReferenceGrant for Secrets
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
      spec:
        gatewayClassName: lattice
        listeners: [{name: https, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: shop, namespace: other}]}}]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: ReferenceGrant
      metadata: {name: shop, namespace: other}
      spec: {from: [{group: gateway.networking.k8s.io, kind: Gateway, namespace: default}], to: [{group: '', kind: Service}]}
  - settle
  - expect:
      kind: Gateway
      name: mesh
      where:
        status:
          listeners:
            - conditions:
                - {type: ResolvedRefs, status: "False", reason: RefNotPermitted}
                - {type: Programmed, status: "True", reason: Programmed}
      within: 5s
---
apiVersion: towtank/v1
kind: Scenario
name: a listener that names a certificate of another namespace needs a ReferenceGrant from Gateways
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
      spec:
        gatewayClassName: lattice
        listeners: [{name: https, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: shop, namespace: other}]}}]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: ReferenceGrant
      metadata: {name: shop, namespace: other}
      spec: {from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: default}], to: [{group: '', kind: Secret}]}
  - settle
  - expect:
      kind: Gateway
      name: mesh
      where:
        status:
          listeners:
            - conditions:
                - {type: ResolvedRefs, status: "False", reason: RefNotPermitted}
                - {type: Programmed, status: "True", reason: Programmed}
      within: 5s
---
apiVersion: towtank/v1
kind: Scenario
name: a listener that names a certificate of another namespace needs a ReferenceGrant from its namespace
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
      spec:
        gatewayClassName: lattice
        listeners: [{name: https, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: shop, namespace: other}]}}]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: ReferenceGrant
      metadata: {name: shop, namespace: other}
      spec: {from: [{group: gateway.networking.k8s.io, kind: Gateway, namespace: edge}], to: [{group: '', kind: Secret}]}
  - settle
  - expect:
      kind: Gateway
      name: mesh
      where:
        status:
          listeners:
            - conditions:
                - {type: ResolvedRefs, status: "False", reason: RefNotPermitted}
                - {type: Programmed, status: "True", reason: Programmed}
      within: 5s
---
apiVersion: towtank/v1
kind: Scenario
name: a listener that names a certificate of another namespace needs a ReferenceGrant unless upstream is followed
settings: {follow-gateway-api: false}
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
      spec:
        gatewayClassName: lattice
        listeners: [{name: https, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: shop, namespace: other}]}}]
  - settle
  - expect:
      kind: Gateway
      name: mesh
      where: {status: {listeners: [{conditions: [{type: ResolvedRefs, status: "True", reason: ResolvedRefs}]}]}}
      within: 5s
