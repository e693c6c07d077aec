# The sweep's record, in kube-system. A dry run keeps none. Creation cannot be limited by name.
- {apiGroups: [""], resources: [configmaps], verbs: [create]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [towtank-eni-sweep], verbs: [get, update]}
