---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: targetgroupbindings.elbv2.k8s.aws
spec:
  group: elbv2.k8s.aws
  names:
    kind: TargetGroupBinding
    listKind: TargetGroupBindingList
    plural: targetgroupbindings
    singular: targetgroupbinding
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.serviceRef.name
      name: SERVICE-NAME
      type: string
    - jsonPath: .spec.serviceRef.port
      name: SERVICE-PORT
      type: string
    - jsonPath: .spec.targetType
      name: TARGET-TYPE
      type: string
    - jsonPath: .spec.targetGroupARN
      name: ARN
      priority: 1
      type: string
    - jsonPath: .spec.targetGroupName
      name: NAME
      priority: 2
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          TargetGroupBinding keeps the members of an ELBv2 target group equal to the
          endpoints of a Service. Prefer v1beta1, which has more fields.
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
            description: TargetGroupBindingSpec names the group and the Service.
            properties:
              assumeRoleExternalId:
                description: The external id that the role's trust policy asks for.
                type: string
              iamRoleArnToAssume:
                description: The role through which a group in another account is
                  reached.
                type: string
              multiClusterTargetGroup:
                description: Whether several bindings, in this cluster or others,
                  share the group.
                type: boolean
              networking:
                description: The traffic that security groups must admit to the targets.
                properties:
                  ingress:
                    items:
                      description: IngressRule admits each source to each port.
                      properties:
                        from:
                          items:
                            description: Peer is a source of traffic. Exactly one
                              field is set.
                            properties:
                              ipBlock:
                                description: IPBlock is a range of addresses.
                                properties:
                                  cidr:
                                    type: string
                                required:
                                - cidr
                                type: object
                              securityGroup:
                                description: SecurityGroup names an EC2 security group.
                                properties:
                                  groupID:
                                    type: string
                                required:
                                - groupID
                                type: object
                            type: object
                          type: array
                        ports:
                          items:
                            description: Port is a port of the targets.
                            properties:
                              port:
                                anyOf:
                                - type: integer
                                - type: string
                                description: A number, or for ip targets a container
                                  port's name. Absent means all.
                                x-kubernetes-int-or-string: true
                              protocol:
                                description: Defaults to TCP.
                                enum:
                                - TCP
                                - UDP
                                type: string
                            type: object
                          type: array
                      required:
                      - from
                      - ports
                      type: object
                    type: array
                type: object
              serviceRef:
                description: The Service, in the binding's namespace.
                properties:
                  name:
                    type: string
                  port:
                    anyOf:
                    - type: integer
                    - type: string
                    description: The Service port's number or name.
                    x-kubernetes-int-or-string: true
                required:
                - name
                - port
                type: object
              targetGroupARN:
                description: The group to fill. Either this or targetGroupName is
                  needed. Immutable.
                type: string
              targetGroupName:
                description: The group's name, looked up on creation if there is no
                  ARN.
                type: string
              targetType:
                description: Whether pods or nodes are registered. Defaults to the
                  group's. Immutable.
                enum:
                - instance
                - ip
                type: string
            required:
            - serviceRef
            type: object
          status:
            description: TargetGroupBindingStatus reports the last reconcile.
            properties:
              observedGeneration:
                description: The last generation that was reconciled successfully.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.serviceRef.name
      name: SERVICE-NAME
      type: string
    - jsonPath: .spec.serviceRef.port
      name: SERVICE-PORT
      type: string
    - jsonPath: .spec.targetType
      name: TARGET-TYPE
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .spec.targetGroupARN
      name: ARN
      priority: 1
      type: string
    - jsonPath: .spec.targetGroupName
      name: NAME
      priority: 2
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: |-
          TargetGroupBinding keeps the members of an ELBv2 target group equal to the
          endpoints of a Service.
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
            description: TargetGroupBindingSpec names the group and the Service.
            properties:
              assumeRoleExternalId:
                description: The external id that the role's trust policy asks for.
                type: string
              iamRoleArnToAssume:
                description: The role through which a group in another account is
                  reached.
                type: string
              ipAddressType:
                description: The group's address family. Defaults to the group's.
                  Immutable.
                enum:
                - ipv4
                - ipv6
                type: string
              multiClusterTargetGroup:
                description: Whether several bindings, in this cluster or others,
                  share the group.
                type: boolean
              networking:
                description: The traffic that security groups must admit to the targets.
                properties:
                  ingress:
                    items:
                      description: IngressRule admits each source to each port.
                      properties:
                        from:
                          items:
                            description: Peer is a source of traffic. Exactly one
                              field is set.
                            properties:
                              ipBlock:
                                description: IPBlock is a range of addresses.
                                properties:
                                  cidr:
                                    type: string
                                required:
                                - cidr
                                type: object
                              securityGroup:
                                description: SecurityGroup names an EC2 security group.
                                properties:
                                  groupID:
                                    type: string
                                required:
                                - groupID
                                type: object
                            type: object
                          type: array
                        ports:
                          items:
                            description: Port is a port of the targets.
                            properties:
                              port:
                                anyOf:
                                - type: integer
                                - type: string
                                description: A number, or for ip targets a container
                                  port's name. Absent means all.
                                x-kubernetes-int-or-string: true
                              protocol:
                                description: Defaults to TCP.
                                enum:
                                - TCP
                                - UDP
                                type: string
                            type: object
                          type: array
                      required:
                      - from
                      - ports
                      type: object
                    type: array
                type: object
              nodeSelector:
                description: The nodes to register. Only for instance targets.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              serviceRef:
                description: The Service, in the binding's namespace.
                properties:
                  name:
                    type: string
                  port:
                    anyOf:
                    - type: integer
                    - type: string
                    description: The Service port's number or name.
                    x-kubernetes-int-or-string: true
                required:
                - name
                - port
                type: object
              targetGroupARN:
                description: The group to fill. Either this or targetGroupName is
                  needed. Immutable.
                type: string
              targetGroupName:
                description: The group's name, looked up on creation if there is no
                  ARN.
                type: string
              targetGroupProtocol:
                description: The group's protocol. Defaults to the group's.
                enum:
                - HTTP
                - HTTPS
                - TCP
                - TLS
                - UDP
                - TCP_UDP
                - QUIC
                - TCP_QUIC
                type: string
              targetType:
                description: Whether pods or nodes are registered. Defaults to the
                  group's. Immutable.
                enum:
                - instance
                - ip
                type: string
              vpcID:
                description: The group's VPC. Defaults to the group's. Immutable.
                type: string
            required:
            - serviceRef
            type: object
          status:
            description: TargetGroupBindingStatus reports the last reconcile.
            properties:
              conditions:
                description: Ready says whether the group matches the Service, and
                  if not, why.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              observedGeneration:
                description: The last generation that was reconciled successfully.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
