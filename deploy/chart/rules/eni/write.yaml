# A dry run has none of these.
- {apiGroups: [""], resources: [pods, nodes, nodes/status], verbs: [patch]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
- {apiGroups: [vpcresources.k8s.aws], resources: [cninodes], verbs: [create, patch]}
