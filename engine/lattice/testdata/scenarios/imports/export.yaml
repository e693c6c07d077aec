apiVersion: towtank/v1
kind: Scenario
name: "L17: an export has a group for each entry"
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
      spec: {exportedPorts: [{port: 80, routeType: HTTP}, {port: 90, routeType: GRPC}]}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceExport
      metadata: {name: api, annotations: {application-networking.k8s.aws/federation: amazon-vpc-lattice}}
      spec: {exportedPorts: [{port: 80, routeType: TLS}]}
  - settle
  - expect:
      kind: LatticeTargetGroup
      where:
        port: 80
        protocolVersion: HTTP1
        tags:
          application-networking.k8s.aws/SourceTypeKey: ServiceExport
          application-networking.k8s.aws/ServiceName: web
          application-networking.k8s.aws/ServiceNamespace: default
          application-networking.k8s.aws/RouteName: null
      count: 1
  - expect: {kind: LatticeTargetGroup, where: {port: 90, protocolVersion: GRPC}, count: 1}
  - expect: {kind: LatticeTargetGroup, where: {port: 80, protocol: TCP}, count: 1}
  - expect: {kind: LatticeTarget, where: {port: 9090}, count: 2}
  - expect: {kind: LatticeTarget, count: 5}
  - mark
  - controller: crash
  - wait: 10m
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: an export without entries has one, on port 80"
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
  - settle
  - expect: {kind: LatticeTargetGroup, where: {port: 80, protocol: HTTP}, count: 1}
  - expect: {kind: LatticeTargetGroup, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: an export takes its targets' ports from the annotation"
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
      metadata:
        name: web
        annotations: {application-networking.k8s.aws/federation: amazon-vpc-lattice, application-networking.k8s.aws/port: '90'}
      spec: {exportedPorts: []}
  - settle
  - expect: {kind: LatticeTargetGroup, where: {port: 80}, count: 1}
  - expect: {kind: LatticeTarget, where: {port: 9090}, count: 2}
  - expect: {kind: LatticeTarget, count: 2}
  - patch: {kind: ServiceExport, with: {metadata: {annotations: {application-networking.k8s.aws/port: '80,90'}}}}
  - settle
  - expect: {kind: LatticeTarget, count: 4}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: an export can name another Service, and is tagged with its own name"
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
      metadata:
        name: front
        annotations:
          application-networking.k8s.aws/federation: amazon-vpc-lattice
          application-networking.k8s.aws/service-name: api
          application-networking.k8s.aws/tags: team=a
      spec: {exportedPorts: []}
  - settle
  - expect: {kind: LatticeTargetGroup, where: {tags: {application-networking.k8s.aws/ServiceName: front, team: a}}, count: 1}
  - expect: {kind: LatticeTarget, labels: {app: api}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: an export is ignored without the federation annotation"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: {apiVersion: application-networking.k8s.aws/v1alpha1, kind: ServiceExport, metadata: {name: web}}
  - settle
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - expect: {kind: ServiceExport, where: {metadata: {finalizers: []}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: an export is let go when it loses that"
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
  - patch: {kind: ServiceExport, with: {metadata: {annotations: {application-networking.k8s.aws/federation: null}}}}
  - settle
  - expect: {kind: LatticeTargetGroup, count: 0}
  - expect: {kind: ServiceExport, where: {metadata: {finalizers: []}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: an export waits for its Service"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - delete: {kind: Service}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceExport
      metadata: {name: web, annotations: {application-networking.k8s.aws/federation: amazon-vpc-lattice}}
      spec: {exportedPorts: []}
  - settle
  - expect: {kind: LatticeTargetGroup, count: 0}
  - apply: ../../manifests/services.yaml
  - expect: {kind: LatticeTargetGroup, within: 5s}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: an export loses the group of an entry that is removed"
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
      kind: ServiceExport
      metadata: {name: web, annotations: {application-networking.k8s.aws/federation: amazon-vpc-lattice}}
      spec: {exportedPorts: [{port: 90, routeType: HTTP}]}
  - settle
  - expect: {kind: LatticeTargetGroup, where: {port: 90}, count: 1}
  - expect: {kind: LatticeTargetGroup, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: an export says that its group has been emptied, after a restart too, until it has a target again"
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
  - mark
  - scale: {name: web, replicas: 0}
  - settle
  - expect: {kind: Event, where: {reason: NoTargets}, count: 1}
  - controller: crash
  - wait: 10m
  - expect: {kind: ServiceExport, where: {status: {conditions: [{type: HealthyTargets, status: "False", reason: NoTargets}]}}}
  - expect: {kind: Event, where: {reason: DeploySucceed}, count: 0}
  - scale: {name: web, replicas: 1}
  - settle
  - expect: {kind: ServiceExport, where: {status: {conditions: [{type: HealthyTargets}]}}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: an export whose Service is deleted loses its targets, and says so"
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
  - delete: {kind: Service, name: web}
  - settle
  - expect: {kind: LatticeTarget, count: 0}
  - expect: {kind: Event, where: {type: Warning, object: ServiceExport/web}}
  - apply: ../../manifests/services.yaml
  - settle
  - request: {service: web-default, path: /, reaches: {labels: {app: web}}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L17: an export goes after its groups"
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
  - expect: {kind: ServiceExport, where: {metadata: {finalizers: [serviceexport.k8s.aws/resources]}}}
  - delete: {kind: ServiceExport}
  - expect: {kind: ServiceExport, count: 0, within: 5m}
  - expect: {kind: LatticeTargetGroup, count: 0}
