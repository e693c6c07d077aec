# Upstream handles targets and gates as steps of the route's pass, so whatever else
# fails in that pass can keep gates shut, or leave pods registered after they have gone.
apiVersion: towtank/v1
kind: Scenario
name: route-rollout
description: A rollout and a scale-in behind a route drop no request, even while the route itself is failing.
steps:
  - apply:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: default
          labels: {application-networking.k8s.aws/pod-readiness-gate-inject: enabled}
      - {kind: ServiceNetwork, name: mesh}
      - apiVersion: gateway.networking.k8s.io/v1
        kind: GatewayClass
        metadata: {name: amazon-vpc-lattice}
        spec: {controllerName: application-networking.k8s.aws/gateway-api-controller}
      - apiVersion: gateway.networking.k8s.io/v1
        kind: Gateway
        metadata: {name: mesh}
        spec:
          gatewayClassName: amazon-vpc-lattice
          listeners: [{name: http, protocol: HTTP, port: 80}]
      - apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec:
          selector: {app: web}
          ports: [{port: 80, targetPort: 8080}]
      - apiVersion: gateway.networking.k8s.io/v1
        kind: HTTPRoute
        metadata: {name: web}
        spec:
          parentRefs: [{name: mesh}]
          rules: [{backendRefs: [{name: web, port: 80}]}]
  - settle
  - apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 3
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers:
                - name: server
                  image: example.com/server:1
                  readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
                  lifecycle: {preStop: {sleep: {seconds: 25}}}
  - settle
  - mark
  - rollout: {name: web}
  - settle
  - expect: {kind: Pod, where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, reason: Healthy}]}}, count: 3}
  - fault: {call: "lattice:*Rule", effect: error, code: AccessDeniedException}
  - patch: {kind: HTTPRoute, with: {spec: {rules: [{matches: [{method: GET}], backendRefs: [{name: web, port: 80}]}]}}}
  - expect: {kind: Event, where: {type: Warning, reason: FailedDeployModel}, within: 1m}
  - scale: {name: web, replicas: 2}
  - expect: {kind: LatticeTarget, where: {state: DRAINING}, count: 1, within: 2s}
  - heal
  - settle
  - expect: {kind: Outage, count: 0}
