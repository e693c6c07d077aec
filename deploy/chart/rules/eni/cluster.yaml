# What has no namespace.
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [namespaces], resourceNames: [default], verbs: [get]}
- {apiGroups: [vpcresources.k8s.aws], resources: [cninodes], verbs: [get, list, watch]}
- {apiGroups: [crd.k8s.amazonaws.com], resources: [eniconfigs], verbs: [list, watch]}
