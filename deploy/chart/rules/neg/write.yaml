# A dry run has none of these. A Service bears the status annotation and the finalizer.
- {apiGroups: [""], resources: [services], verbs: [patch]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
