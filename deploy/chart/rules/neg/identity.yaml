# The cluster's id is read at the start, in kube-system and in default, unless it is given.
- {apiGroups: [""], resources: [configmaps], resourceNames: [ingress-uid], verbs: [get]}
- {apiGroups: [""], resources: [services], resourceNames: [kubernetes], verbs: [get]}
