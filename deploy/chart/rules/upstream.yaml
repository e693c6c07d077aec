# LEASE stands for upstream's lease, which may be in any namespace.
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [LEASE], verbs: [list]}
