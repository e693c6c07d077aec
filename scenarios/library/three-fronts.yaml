# Each of the three controllers holds a gate on every new pod, so no old pod stops
# before all three balancers have found its successor healthy.
apiVersion: towtank/v1
kind: Scenario
name: three-fronts
description: One Service behind a target group, a Lattice route and NEGs rolls with no outage.
steps:
  - apply:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: default
          labels:
            elbv2.k8s.aws/pod-readiness-gate-inject: enabled
            application-networking.k8s.aws/pod-readiness-gate-inject: enabled
      - {kind: TargetGroup, name: web, deregistrationDelay: 30s}
      - {kind: ServiceNetwork, name: mesh}
      - {kind: BackendService, name: edge, negs: [web], drainingTimeout: 30s}
      - apiVersion: v1
        kind: Service
        metadata:
          name: web
          annotations:
            solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'
        spec:
          selector: {app: web}
          ports: [{port: 80, targetPort: 8080}]
      - apiVersion: elbv2.k8s.aws/v1beta1
        kind: TargetGroupBinding
        metadata: {name: web}
        spec:
          targetGroupName: web
          serviceRef: {name: web, port: 80}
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
              readinessGates: [{conditionType: cloud.google.com/load-balancer-neg-ready}]
              containers:
                - name: server
                  image: example.com/server:1
                  readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
                  lifecycle: {preStop: {sleep: {seconds: 25}}}
  - settle
  - mark
  - rollout: {name: web}
  - settle
  - expect: {kind: Target, where: {state: healthy}, labels: {app: web}, count: 3}
  - expect: {kind: LatticeTarget, where: {state: HEALTHY}, labels: {app: web}, count: 3}
  - expect: {kind: NetworkEndpoint, where: {health: HEALTHY}, labels: {app: web}, count: 3}
  - expect: {kind: Call, where: {operation: DetachNetworkEndpoints}, count: 3}
  - expect: {kind: Outage, count: 0}
