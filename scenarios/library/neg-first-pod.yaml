# A new endpoint shows no health until its first check, and neither does a NEG that nothing
# checks. A zone's first pod has no neighbour to tell the two apart, so the other zones are asked.
apiVersion: towtank/v1
kind: Scenario
name: neg-first-pod
description: The gate of a zone's first pod waits for a slow first check.
steps:
  - apply:
      - {kind: NodeGroup, name: pool, count: 3}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 1
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              readinessGates: [{conditionType: cloud.google.com/load-balancer-neg-ready}]
              containers:
                - name: server
                  image: example.com/server:1
                  readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
                  lifecycle: {preStop: {sleep: {seconds: 25}}}
      - apiVersion: v1
        kind: Service
        metadata:
          name: web
          annotations:
            solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'
        spec:
          selector: {app: web}
          ports: [{port: 80, targetPort: 8080}]
      - {kind: BackendService, name: edge, negs: [web], firstCheck: 20s}
  - settle
  - apply: {kind: BackendService, name: edge, negs: [web], firstCheck: 3m}
  - mark
  - rollout: {name: web}
  - expect: {kind: NetworkEndpoint, count: 2, within: 15s}
  - expect: {kind: Pod, where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegNotReady}]}}, within: 4s} # An attach of 10 s is polled every 2.5 s.
  - expect: {kind: Pod, where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegNotReady}]}}, for: 170s}
  - settle
  - expect: {kind: Pod, where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegReady}]}}, count: 1}
  - expect: {kind: Outage, count: 0}
