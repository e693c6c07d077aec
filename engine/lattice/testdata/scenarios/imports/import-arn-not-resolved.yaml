apiVersion: towtank/v1
kind: Scenario
name: "L20: an import by ARN is not resolved if that is no group's"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceImport
      metadata: {name: web, annotations: {application-networking.k8s.aws/target-group-arn: web}}
      spec: {type: ClusterSetIP, ports: [{port: 80}]}
  - apply: ../../manifests/route-to-import.yaml
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: ResolvedRefs, status: "False", reason: InvalidExternalTargetGroup}]}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L20: an import by ARN is not resolved if there is no such group"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceImport
      metadata:
        name: web
        annotations:
          application-networking.k8s.aws/target-group-arn: 'arn:aws:vpc-lattice:us-west-2:111122223333:targetgroup/tg-0123456789abcdef0'
      spec: {type: ClusterSetIP, ports: [{port: 80}]}
  - apply: ../../manifests/route-to-import.yaml
  - settle
  - expect:
      kind: HTTPRoute
      where: {status: {parents: [{conditions: [{type: ResolvedRefs, status: "False", reason: ExternalTargetGroupNotFound}]}]}}
---
apiVersion: towtank/v1
kind: Scenario
name: "L20: an import by ARN is not resolved if it names an export too"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceImport
      metadata:
        name: web
        annotations:
          application-networking.k8s.aws/export-name: web
          application-networking.k8s.aws/target-group-arn: 'arn:aws:vpc-lattice:us-west-2:111122223333:targetgroup/tg-0123456789abcdef0'
      spec: {type: ClusterSetIP, ports: [{port: 80}]}
  - apply: ../../manifests/route-to-import.yaml
  - settle
  - expect:
      kind: HTTPRoute
      where:
        status: {parents: [{conditions: [{type: ResolvedRefs, status: "False", reason: ConflictingServiceImportAnnotations}]}]}
