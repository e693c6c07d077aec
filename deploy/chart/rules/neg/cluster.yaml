# The record of upstream's NEGs, in kube-system, which a dry run reads too.
- {apiGroups: [""], resources: [configmaps], resourceNames: [towtank-adopted-negs], verbs: [get]}
