apiVersion: towtank/v1
kind: Scenario
name: "L17: a policy replaces the group when it changes the protocol, the new before the old goes"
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
  - apply: ../../manifests/gateway-https.yaml
  - settle
  - mark
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: TargetGroupPolicy
      metadata: {name: web}
      spec: {targetRef: {group: '', kind: Service, name: web}, protocol: HTTPS, protocolVersion: HTTP2}
  - expect: {kind: LatticeTargetGroup, count: 2, within: 5s}
  - settle
  - expect: {kind: LatticeTargetGroup, where: {protocol: HTTPS, protocolVersion: HTTP2, service: web-default}, count: 1}
  - expect: {kind: LatticeTargetGroup, count: 1}
  - expect: {kind: TargetGroupPolicy, where: {status: {conditions: [{type: Accepted, status: "True", reason: Accepted}]}}}
  - expect: {kind: Outage, count: 0}
  - delete: {kind: TargetGroupPolicy}
  - settle
  - expect: {kind: LatticeTargetGroup, where: {protocol: HTTP, protocolVersion: HTTP1}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: a policy changes a health check in place, and back"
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
      spec:
        targetRef: {group: '', kind: Service, name: web}
        healthCheck: {path: /live, intervalSeconds: 10, timeoutSeconds: 2, statusMatch: 200-299}
  - expect: {kind: LatticeTargetGroup, where: {checkPath: /live}, within: 5s}
  - settle
  - delete: {kind: TargetGroupPolicy}
  - settle
  - expect: {kind: LatticeTargetGroup, where: {checkPath: /}, count: 1}
  - expect: {kind: Call, where: {operation: CreateTargetGroup}, count: 0}
  - expect: {kind: Call, where: {operation: UpdateTargetGroup}, count: 2}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: a policy turns checks off"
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
  - expect: {kind: LatticeTarget, where: {state: UNAVAILABLE}, count: 2}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: a policy wins if it is the oldest, and the next takes its place"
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
      metadata: {name: z}
      spec: {targetRef: {group: '', kind: Service, name: web}, healthCheck: {path: /z}}
  - wait: 2s
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: TargetGroupPolicy
      metadata: {name: a}
      spec: {targetRef: {group: '', kind: Service, name: web}, healthCheck: {path: /a}}
  - settle
  - expect: {kind: LatticeTargetGroup, where: {checkPath: /z}, count: 1}
  - expect:
      kind: TargetGroupPolicy
      name: a
      where: {status: {conditions: [{type: Accepted, status: "False", reason: Conflicted}]}}
  - delete: {kind: TargetGroupPolicy, name: z}
  - wait: 5s
  - expect: {kind: LatticeTargetGroup, where: {checkPath: /a}, count: 1}
  - expect: {kind: TargetGroupPolicy, where: {status: {conditions: [{type: Accepted, status: "True", reason: Accepted}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: a policy wins by name among equals"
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
      metadata: {name: z}
      spec: {targetRef: {group: '', kind: Service, name: web}, healthCheck: {path: /z}}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: TargetGroupPolicy
      metadata: {name: a}
      spec: {targetRef: {group: '', kind: Service, name: web}, healthCheck: {path: /a}}
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect: {kind: LatticeTargetGroup, where: {checkPath: /a}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: a policy lets go of a Service when it is pointed at another"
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
      spec: {targetRef: {group: '', kind: Service, name: web}, healthCheck: {path: /z}}
  - settle
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: TargetGroupPolicy
      metadata: {name: web}
      spec: {targetRef: {group: '', kind: Service, name: api}, healthCheck: {path: /z}}
  - wait: 5s
  - expect: {kind: LatticeTargetGroup, where: {checkPath: /}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: a policy says that its target is missing, until it comes"
steps:
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: TargetGroupPolicy
      metadata: {name: web}
      spec: {targetRef: {group: '', kind: Service, name: web}, protocol: HTTP}
  - wait: 5s
  - expect: {kind: TargetGroupPolicy, where: {status: {conditions: [{type: Accepted, status: "False", reason: TargetNotFound}]}}}
  - apply: ../../manifests/services.yaml
  - wait: 5s
  - expect: {kind: TargetGroupPolicy, where: {status: {conditions: [{type: Accepted, status: "True", reason: Accepted}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: a policy is invalid for another kind"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: TargetGroupPolicy
      metadata: {name: web}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, protocol: HTTP}
  - wait: 5s
  - expect: {kind: TargetGroupPolicy, where: {status: {conditions: [{type: Accepted, status: "False", reason: Invalid}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: a policy is invalid with an unknown protocol, and changes nothing"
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
      spec: {targetRef: {group: '', kind: Service, name: web}, protocol: SMTP}
  - settle
  - expect: {kind: TargetGroupPolicy, where: {status: {conditions: [{type: Accepted, status: "False", reason: Invalid}]}}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: a policy does not reach into another namespace"
settings: {follow-gateway-api: false}
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/elsewhere.yaml
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: shop, namespace: other, port: 80}]}]}
  - settle
  - mark
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: TargetGroupPolicy
      metadata: {name: shop}
      spec: {targetRef: {group: '', kind: Service, name: shop, namespace: other}, healthCheck: {path: /z}}
  - settle
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - expect: {kind: TargetGroupPolicy, where: {status: {conditions: [{type: Accepted, status: "False"}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: a policy on a Service gives its export a health check, but no protocol"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceExport
      metadata: {name: web, annotations: {application-networking.k8s.aws/federation: amazon-vpc-lattice}}
      spec: {exportedPorts: []}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: TargetGroupPolicy
      metadata: {name: web}
      spec: {targetRef: {group: '', kind: Service, name: web}, protocol: HTTPS, healthCheck: {path: /z}}
  - settle
  - expect: {kind: LatticeTargetGroup, where: {protocol: HTTP, checkPath: /z}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: a policy for HTTP2 gets a check that speaks it"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/gateway-https.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: TargetGroupPolicy
      metadata: {name: web}
      spec: {targetRef: {group: '', kind: Service, name: web}, protocolVersion: HTTP2, healthCheck: {enabled: true}}
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - expect: {kind: LatticeTargetGroup, where: {protocolVersion: HTTP2, checkPath: /}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: a policy applies to an export"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceExport
      metadata: {name: web, annotations: {application-networking.k8s.aws/federation: amazon-vpc-lattice}}
      spec: {exportedPorts: []}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: TargetGroupPolicy
      metadata: {name: web}
      spec: {targetRef: {group: application-networking.k8s.aws, kind: ServiceExport, name: web}, healthCheck: {path: /z}}
  - settle
  - expect: {kind: LatticeTargetGroup, where: {checkPath: /z}, count: 1}
  - expect: {kind: TargetGroupPolicy, where: {status: {conditions: [{type: Accepted, status: "True", reason: Accepted}]}}}
