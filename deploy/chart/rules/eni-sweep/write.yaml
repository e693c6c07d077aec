# Leader election has events.
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
