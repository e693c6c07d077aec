# All of a pod's NEGs write to its one gate, each from its own copy of the pod.
# Whichever comes second must find the gate open, and leave it as it is.
apiVersion: towtank/v1
kind: Scenario
name: neg-shared-gate
description: The gate of a pod in two NEGs is opened once, though the cache shows it closed.
steps:
  - apply:
      - apiVersion: v1
        kind: Service
        metadata:
          name: web
          annotations:
            solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"},"443":{"name":"tls"}}}'
        spec:
          selector: {app: web}
          ports: [{name: http, port: 80, targetPort: 8080}, {name: https, port: 443, targetPort: 8443}]
      - {kind: BackendService, name: edge, negs: [web, tls], firstCheck: 40s}
  - settle
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, labels: {app: web}}
      spec:
        readinessGates: [{conditionType: cloud.google.com/load-balancer-neg-ready}]
        containers: [{name: server, image: example.com/server:1}]
  - wait: 25s
  - mark
  - fault: {watch: Pod, effect: stale, for: 90s}
  - patch: {kind: Pod, name: web, with: {metadata: {labels: {edited: "true"}}}}
  - expect: {kind: Pod, where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegReady}]}}, within: 45s}
  - wait: 90s
  - expect: {kind: Call, where: {operation: PatchPodStatus, result: ok}, count: 1}
