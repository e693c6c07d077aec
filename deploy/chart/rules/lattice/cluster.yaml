# What has no namespace.
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
- {apiGroups: [gateway.networking.k8s.io], resources: [gatewayclasses], verbs: [get, list, watch]}
