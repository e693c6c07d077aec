# Endpoints are read in place of slices with --enable-endpoint-slices=false.
- {apiGroups: [""], resources: [pods, services, endpoints], verbs: [get, list, watch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
- {apiGroups: [elbv2.k8s.aws], resources: [targetgroupbindings], verbs: [get, list, watch]}
# The record of a multi-cluster binding's targets. RBAC cannot select its name by a prefix.
- {apiGroups: [""], resources: [configmaps], verbs: [get]}
