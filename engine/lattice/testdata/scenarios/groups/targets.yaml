apiVersion: towtank/v1
kind: Scenario
name: "L18: targets are on the port that the route names"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /admin}}], backendRefs: [{name: web, port: 90}]}
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - request: {service: web-default, path: /admin, reaches: {port: 9090}}
  - request: {service: web-default, reaches: {port: 8080}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L18: targets follow a change of that port"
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
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 90}]}]}
  - settle
  - expect: {kind: LatticeTarget, where: {port: 9090}, count: 2}
  - expect: {kind: LatticeTarget, count: 2}
---
apiVersion: towtank/v1
kind: Scenario
name: "L18: targets follow a change of the target port"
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
  - patch: {kind: Service, name: web, with: {spec: {ports: [{name: http, port: 80, targetPort: 7070}]}}}
  - expect: {kind: LatticeTarget, where: {port: 7070}, count: 2, within: 3s}
  - settle
  - expect: {kind: LatticeTarget, count: 2}
---
apiVersion: towtank/v1
kind: Scenario
name: "L18: targets include pods that are not ready"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: {kind: App, name: web, labels: {app: web}, ready: false}
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect: {kind: LatticeTarget, count: 2}
---
apiVersion: towtank/v1
kind: Scenario
name: "L18: targets of a group with no check are only pods whose containers are ready"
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
      kind: TargetGroupPolicy
      metadata: {name: web}
      spec: {targetRef: {group: '', kind: Service, name: web}, healthCheck: {enabled: false}}
  - settle
  - apply: {kind: App, name: web, labels: {app: web}, startup: 1m}
  - scale: {name: web, replicas: 3}
  - expect: {kind: LatticeTarget, count: 2, for: 55s}
  - controller: crash
  - settle
  - expect: {kind: LatticeTarget, count: 3}
  - expect: {kind: Outage, count: 0}
  - apply: {kind: App, name: web, labels: {app: web}, ready: false}
  - expect: {kind: LatticeTarget, where: {state: DRAINING}, count: 3, within: 40s}
---
apiVersion: towtank/v1
kind: Scenario
name: "L18: targets of such a group include the others, as upstream has it"
settings: {register-unready-targets: true}
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: TargetGroupPolicy
      metadata: {name: web}
      spec: {targetRef: {group: '', kind: Service, name: web}, healthCheck: {enabled: false}}
  - apply: {kind: App, name: web, labels: {app: web}, ready: false}
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect: {kind: LatticeTarget, count: 2}
---
apiVersion: towtank/v1
kind: Scenario
name: "L18: targets exclude a pod as soon as it terminates"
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
  - scale: {name: web, replicas: 1}
  - expect: {kind: LatticeTarget, where: {state: DRAINING}, count: 1, within: 2s}
  - settle
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L18: targets can be none"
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
  - scale: {name: web, replicas: 0}
  - settle
  - expect: {kind: LatticeTarget, count: 0}
  - expect: {kind: LatticeTargetGroup}
---
apiVersion: towtank/v1
kind: Scenario
name: "L18: targets include addresses that are no pod's"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {apiVersion: v1, kind: Service, metadata: {name: db}, spec: {ports: [{name: sql, port: 80}]}}
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: db, labels: {kubernetes.io/service-name: db}}
      addressType: IPv4
      ports: [{name: other, port: 1}, {name: sql, port: 5432}]
      endpoints: [{addresses: [10.0.9.1]}]
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: db, port: 80}]}]}
  - settle
  - expect: {kind: LatticeTarget, where: {id: 10.0.9.1, port: 5432}}
  - expect: {kind: LatticeTarget, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L18: targets leave at once although the route's own calls fail"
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
  - fault: {call: "lattice:*Rule*", effect: error}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /a}}], backendRefs: [{name: web, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - expect: {kind: Event, where: {type: Warning, reason: FailedDeployModel}, within: 5m}
  - scale: {name: web, replicas: 1}
  - expect: {kind: LatticeTarget, where: {state: DRAINING}, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: "L18: targets leave at once although others cannot be registered"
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
  - fault: {call: "lattice:RegisterTargets", effect: error, code: AccessDeniedException}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: extra, labels: {app: web}}, spec: {containers: [{name: c, image: c}]}}
  - wait: 3m
  - scale: {name: web, replicas: 1}
  - expect: {kind: LatticeTarget, where: {state: DRAINING}, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: "L18: targets leave after a restart although networks cannot be listed"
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
  - fault: {call: "lattice:ListServiceNetwork*", effect: error, code: AccessDeniedException}
  - controller: crash
  - scale: {name: web, replicas: 1}
  - expect: {kind: LatticeTarget, where: {state: DRAINING}, within: 20s}
  - expect: {kind: Event, where: {type: Warning, reason: FailedDeployModel}, within: 5m}
---
apiVersion: towtank/v1
kind: Scenario
name: "L18: targets leave after a restart although the route's own calls fail"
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
  - fault: {call: "lattice:*Listener*", effect: error}
  - controller: crash
  - scale: {name: web, replicas: 1}
  - expect: {kind: LatticeTarget, where: {state: DRAINING}, within: 20s}
  - expect: {kind: Event, where: {type: Warning, reason: FailedDeployModel}, within: 5m}
