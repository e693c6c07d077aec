apiVersion: towtank/v1
kind: Scenario
name: "L20: an import leads to the export of its name"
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
      spec: {exportedPorts: [{port: 80, routeType: HTTP}]}
  - settle
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceImport
      metadata: {name: web, annotations: {}}
      spec: {type: ClusterSetIP, ports: [{port: 80}]}
  - apply: ../../manifests/route-to-import.yaml
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: ResolvedRefs, status: "True", reason: ResolvedRefs}]}]}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - expect: {kind: LatticeTargetGroup, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L20: an import leaves the export's group when its route goes"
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
      spec: {exportedPorts: [{port: 80, routeType: HTTP}]}
  - settle
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceImport
      metadata: {name: web, annotations: {}}
      spec: {type: ClusterSetIP, ports: [{port: 80}]}
  - apply: ../../manifests/route-to-import.yaml
  - settle
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: HTTPRoute, count: 0}
  - expect: {kind: LatticeTarget, count: 2}
---
apiVersion: towtank/v1
kind: Scenario
name: "L20: an import can name another export, and follows an edit"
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
      spec: {exportedPorts: [{port: 80, routeType: HTTP}]}
  - settle
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceImport
      metadata: {name: web, annotations: {}}
      spec: {type: ClusterSetIP, ports: [{port: 80}]}
  - apply: ../../manifests/route-to-import.yaml
  - settle
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceExport
      metadata: {name: api, annotations: {application-networking.k8s.aws/federation: amazon-vpc-lattice}}
      spec: {exportedPorts: []}
  - settle
  - patch: {kind: ServiceImport, with: {metadata: {annotations: {application-networking.k8s.aws/export-name: api}}}}
  - expect:
      kind: LatticeTargetGroup
      where: {service: web-default, tags: {application-networking.k8s.aws/ServiceName: api}}
      within: 5s
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: api}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L20: an import can choose a cluster, whose group is never changed"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      kind: LatticeTargetGroup
      name: east
      tags:
        application-networking.k8s.aws/ManagedBy: 111122223333/other/vpc-0fedcba9876543210
        application-networking.k8s.aws/ClusterName: other
        application-networking.k8s.aws/ServiceName: web
        application-networking.k8s.aws/ServiceNamespace: default
        application-networking.k8s.aws/SourceTypeKey: ServiceExport
        application-networking.k8s.aws/ProtocolVersion: HTTP1
  - apply:
      kind: LatticeTargetGroup
      name: west
      tags:
        application-networking.k8s.aws/ManagedBy: 111122223333/third/vpc-1
        application-networking.k8s.aws/ClusterName: third
        application-networking.k8s.aws/ServiceName: web
        application-networking.k8s.aws/ServiceNamespace: default
        application-networking.k8s.aws/SourceTypeKey: ServiceExport
        application-networking.k8s.aws/ProtocolVersion: HTTP1
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceImport
      metadata: {name: web, annotations: {application-networking.k8s.aws/aws-eks-cluster-name: third}}
      spec: {type: ClusterSetIP, ports: [{port: 80}]}
  - apply: ../../manifests/route-to-import.yaml
  - settle
  - expect: {kind: LatticeTargetGroup, name: west, where: {service: web-default}}
  - delete: {kind: HTTPRoute}
  - settle
  - expect: {kind: LatticeTargetGroup, count: 2}
  - expect: {kind: Call, where: {operation: RegisterTargets}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L20: an import can choose a VPC"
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
      spec: {exportedPorts: [{port: 80, routeType: HTTP}]}
  - settle
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceImport
      metadata: {name: web, annotations: {application-networking.k8s.aws/aws-vpc: vpc-1}}
      spec: {type: ClusterSetIP, ports: [{port: 80}]}
  - apply: ../../manifests/route-to-import.yaml
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: ResolvedRefs, status: "False", reason: BackendNotFound}]}]}}
  - patch: {kind: ServiceImport, with: {metadata: {annotations: {application-networking.k8s.aws/aws-vpc: vpc-0123456789abcdef0}}}}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L20: an import does not take a route's group for an export"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      kind: LatticeTargetGroup
      name: east
      tags:
        application-networking.k8s.aws/ManagedBy: 111122223333/other/vpc-0fedcba9876543210
        application-networking.k8s.aws/ClusterName: other
        application-networking.k8s.aws/ServiceName: web
        application-networking.k8s.aws/ServiceNamespace: default
        application-networking.k8s.aws/SourceTypeKey: HTTPRoute
        application-networking.k8s.aws/ProtocolVersion: HTTP1
        application-networking.k8s.aws/RouteName: web
        application-networking.k8s.aws/RouteNamespace: default
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceImport
      metadata: {name: web, annotations: {}}
      spec: {type: ClusterSetIP, ports: [{port: 80}]}
  - apply: ../../manifests/route-to-import.yaml
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: ResolvedRefs, status: "False", reason: BackendNotFound}]}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L20: an import with no export spoils only its rule, and finds one that comes"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceImport
      metadata: {name: web, annotations: {}}
      spec: {type: ClusterSetIP, ports: [{port: 80}]}
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web}
      spec:
        parentRefs: [{name: mesh}]
        rules:
          - {matches: [{path: {type: PathPrefix, value: /far}}], backendRefs: [{kind: ServiceImport, name: web}]}
          - {backendRefs: [{name: api, port: 80}]}
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "True", reason: Accepted}
                - {type: ResolvedRefs, status: "False", reason: BackendNotFound}
  - request: {service: web-default, path: /far, status: 500}
  - request: {service: web-default, path: /, reaches: {labels: {app: api}}}
  - apply:
      kind: LatticeTargetGroup
      name: east
      tags:
        application-networking.k8s.aws/ManagedBy: 111122223333/other/vpc-0fedcba9876543210
        application-networking.k8s.aws/ClusterName: other
        application-networking.k8s.aws/ServiceName: web
        application-networking.k8s.aws/ServiceNamespace: default
        application-networking.k8s.aws/SourceTypeKey: ServiceExport
        application-networking.k8s.aws/ProtocolVersion: HTTP1
  - expect: {kind: LatticeTargetGroup, name: east, where: {service: web-default}, within: 5m}
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: ResolvedRefs, status: "True", reason: ResolvedRefs}]}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L20: an import lets go of an export that is deleted"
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
      spec: {exportedPorts: [{port: 80, routeType: HTTP}]}
  - settle
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceImport
      metadata: {name: web, annotations: {}}
      spec: {type: ClusterSetIP, ports: [{port: 80}]}
  - apply: ../../manifests/route-to-import.yaml
  - settle
  - delete: {kind: ServiceExport}
  - settle
  - expect: {kind: ServiceExport, count: 0}
  - expect: {kind: LatticeTargetGroup, count: 0}
  - request: {service: web-default, path: /, status: 500}
---
apiVersion: towtank/v1
kind: Scenario
name: "L20: an import follows an export whose group is replaced"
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
      spec: {exportedPorts: [{port: 80, routeType: HTTP}]}
  - settle
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceImport
      metadata: {name: web, annotations: {}}
      spec: {type: ClusterSetIP, ports: [{port: 80}]}
  - apply: ../../manifests/route-to-import.yaml
  - settle
  - mark
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: TargetGroupPolicy
      metadata: {name: web}
      spec: {targetRef: {group: application-networking.k8s.aws, kind: ServiceExport, name: web}, protocol: HTTPS}
  - settle
  - expect: {kind: LatticeTargetGroup, count: 1}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L20: an import keeps the old group while the export cannot get its new one"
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
      spec: {exportedPorts: [{port: 80, routeType: HTTP}]}
  - settle
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceImport
      metadata: {name: web, annotations: {}}
      spec: {type: ClusterSetIP, ports: [{port: 80}]}
  - apply: ../../manifests/route-to-import.yaml
  - settle
  - apply: {kind: Quota, name: lattice-target-groups, limit: 1}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: TargetGroupPolicy
      metadata: {name: web}
      spec: {targetRef: {group: application-networking.k8s.aws, kind: ServiceExport, name: web}, protocol: HTTPS}
  - expect: {kind: Event, where: {type: Warning, reason: FailedDeployModel}, within: 5m}
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - apply: {kind: Quota, name: lattice-target-groups, limit: 2}
  - expect: {kind: LatticeTargetGroup, where: {protocol: HTTPS, service: web-default}, within: 5m}
---
apiVersion: towtank/v1
kind: Scenario
name: "L20: an import that a second route uses is reported there, as a group serves one service"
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
      spec: {exportedPorts: [{port: 80, routeType: HTTP}]}
  - settle
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceImport
      metadata: {name: web, annotations: {}}
      spec: {type: ClusterSetIP, ports: [{port: 80}]}
  - apply: ../../manifests/route-to-import.yaml
  - settle
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: second}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{kind: ServiceImport, name: web}]}]}
  - settle
  - expect: {kind: HTTPRoute, name: second, where: {status: {parents: [{conditions: [{type: ResolvedRefs, status: "False"}]}]}}}
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
  - delete: {kind: HTTPRoute, name: web}
  - settle
  - request: {service: second-default, reaches: {labels: {app: web}}}
