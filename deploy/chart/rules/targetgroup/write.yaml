# A dry run has none of these.
- {apiGroups: [""], resources: [pods/status], verbs: [patch]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
- {apiGroups: [elbv2.k8s.aws], resources: [targetgroupbindings, targetgroupbindings/status], verbs: [patch]}
- {apiGroups: [""], resources: [configmaps], verbs: [create, update, delete]}
