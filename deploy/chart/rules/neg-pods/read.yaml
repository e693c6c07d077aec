# For readiness gates and degraded mode. With --neg-watch-pods=false, neg needs nothing in this folder.
- {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
