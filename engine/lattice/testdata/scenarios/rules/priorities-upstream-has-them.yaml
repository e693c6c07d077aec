apiVersion: towtank/v1
kind: Scenario
name: "L15: priorities, as upstream has them follow the list, from 1"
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
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /api}}], backendRefs: [{name: api, port: 80}]}
  - settle
  - expect: {kind: LatticeRule, where: {priority: 1}}
  - expect: {kind: LatticeRule, where: {priority: 2}}
  - expect: {kind: LatticeRule, count: 2}
  - request: {service: web-default, path: /api, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L15: priorities, as upstream has them are an annotation's, and the rest count on"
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
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/rule-1-priority: '50'}}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /api}}], backendRefs: [{name: api, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /b}}], backendRefs: [{name: web, port: 80}]}
  - settle
  - expect: {kind: LatticeRule, where: {priority: 50}}
  - expect: {kind: LatticeRule, where: {priority: 51}}
  - expect: {kind: LatticeRule, where: {priority: 52}}
  - expect: {kind: LatticeRule, count: 3}
  - request: {service: web-default, path: /api, reaches: {labels: {app: api}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L15: priorities, as upstream has them can be above 100, and change"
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
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/rule-0-priority: '2000'}}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect: {kind: LatticeRule, where: {priority: 2000}}
  - expect: {kind: LatticeRule, count: 1}
  - patch: {kind: HTTPRoute, with: {metadata: {annotations: {application-networking.k8s.aws/rule-0-priority: '150'}}}}
  - settle
  - expect: {kind: LatticeRule, where: {priority: 150}}
  - expect: {kind: LatticeRule, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L15: priorities, as upstream has them that are asked for twice keep the list's order"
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
      kind: HTTPRoute
      metadata:
        name: web
        annotations: {application-networking.k8s.aws/rule-0-priority: '5', application-networking.k8s.aws/rule-1-priority: '5'}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /api}}], backendRefs: [{name: api, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - request: {service: web-default, path: /api, reaches: {labels: {app: api}}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L15: priorities, as upstream has them beyond Lattice's are refused"
settings: {follow-gateway-api: false}
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/rule-0-priority: '2001'}}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L15: priorities, as upstream has them are exchanged in one call"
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
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /api}}], backendRefs: [{name: api, port: 80}]}
  - settle
  - mark
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /api}}], backendRefs: [{name: api, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - request: {service: web-default, path: /api, reaches: {labels: {app: api}}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L15: priorities, as upstream has them are set again after a batch fails"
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
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /api}}], backendRefs: [{name: api, port: 80}]}
  - settle
  - fault: {call: "lattice:BatchUpdateRule", effect: error, code: ConflictException, times: 2}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /api}}], backendRefs: [{name: api, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - request: {service: web-default, path: /api, reaches: {labels: {app: api}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L15: priorities, as upstream has them close up when a rule goes"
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
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /api}}], backendRefs: [{name: api, port: 80}]}
          - {backendRefs: [{name: web, port: 80}]}
  - settle
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect: {kind: LatticeRule, where: {priority: 1}}
  - expect: {kind: LatticeRule, count: 1}
  - request: {service: web-default, path: /api, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L15: priorities, as upstream has them of more rules than a batch takes can be reversed"
settings: {follow-gateway-api: false}
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: {kind: Quota, name: lattice-rules, limit: 20}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /1/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /2/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /3/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /4/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /5/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /6/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /7/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /8/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /9/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /10/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /11/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /12/}}], backendRefs: [{name: web, port: 80}]}
  - settle
  - mark
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /12/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /11/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /10/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /9/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /8/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /7/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /6/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /5/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /4/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /3/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /2/}}], backendRefs: [{name: web, port: 80}]}
          - {matches: [{path: {type: PathPrefix, value: /1/}}], backendRefs: [{name: web, port: 80}]}
  - settle
  - expect: {kind: Event, where: {type: Warning}, count: 0}
  - expect: {kind: LatticeRule, where: {priority: {max: 12}}, count: 12}
