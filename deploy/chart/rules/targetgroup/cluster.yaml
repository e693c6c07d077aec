# What has no namespace.
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
