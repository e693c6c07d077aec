---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: serviceimports.application-networking.k8s.aws
spec:
  group: application-networking.k8s.aws
  names:
    kind: ServiceImport
    listKind: ServiceImportList
    plural: serviceimports
    singular: serviceimport
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ServiceImport lets a route name an exported target group. Only its name and its
          annotations have any effect.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: ServiceImportSpec describes the imported Service.
            properties:
              ips:
                items:
                  type: string
                maxItems: 1
                type: array
              ports:
                items:
                  description: A ServicePort is a port of the imported Service.
                  properties:
                    appProtocol:
                      type: string
                    name:
                      type: string
                    port:
                      format: int32
                      type: integer
                    protocol:
                      description: Protocol defines network protocols supported for
                        things like container ports.
                      type: string
                  required:
                  - port
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              sessionAffinity:
                description: Session Affinity Type string
                type: string
              sessionAffinityConfig:
                description: SessionAffinityConfig represents the configurations of
                  session affinity.
                properties:
                  clientIP:
                    description: clientIP contains the configurations of Client IP
                      based session affinity.
                    properties:
                      timeoutSeconds:
                        description: |-
                          timeoutSeconds specifies the seconds of ClientIP type session sticky time.
                          The value must be >0 && <=86400(for 1 day) if ServiceAffinity == "ClientIP".
                          Default value is 10800(for 3 hours).
                        format: int32
                        type: integer
                    type: object
                type: object
              type:
                description: A ServiceImportType is how an import would be addressed.
                enum:
                - ClusterSetIP
                - Headless
                type: string
            required:
            - ports
            - type
            type: object
          status:
            description: ServiceImportStatus is never written.
            properties:
              clusters:
                items:
                  description: ClusterStatus names an exporting cluster.
                  properties:
                    cluster:
                      type: string
                  required:
                  - cluster
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - cluster
                x-kubernetes-list-type: map
            type: object
        type: object
    served: true
    storage: true
