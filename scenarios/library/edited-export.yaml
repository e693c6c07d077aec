# With no endpoints, only a tag tells a group for one port from a group for all.
# After a restart, that tag says which targets the group is to have.
apiVersion: towtank/v1
kind: Scenario
name: edited-export
description: An export that is edited while its group is being made has not settled until the group is tagged anew.
steps:
  - apply:
      - apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec:
          selector: {app: web}
          ports: [{name: http, port: 80, targetPort: 8080}, {name: admin, port: 81, targetPort: 8081}]
      - apiVersion: application-networking.k8s.aws/v1alpha1
        kind: ServiceExport
        metadata:
          name: web
          annotations: {application-networking.k8s.aws/federation: amazon-vpc-lattice}
        spec: {exportedPorts: [{port: 80, routeType: HTTP}]}
  - expect: {kind: Call, where: {operation: CreateTargetGroup}, within: 5s}
  - patch: {kind: ServiceExport, name: web, with: {spec: {exportedPorts: []}}}
  - settle
  - expect: {kind: Call, where: {operation: TagResource, result: ok}, count: 1}
  - expect: {kind: Call, where: {operation: CreateTargetGroup}, count: 1}
