# The record of upstream's NEGs, in kube-system. Creation cannot be limited by name.
- {apiGroups: [""], resources: [configmaps], verbs: [create]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [towtank-adopted-negs], verbs: [update]}
