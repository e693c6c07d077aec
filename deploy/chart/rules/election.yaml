# LEASE stands for the release's own lease. Creation cannot be limited by name.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [LEASE], verbs: [get, update]}
