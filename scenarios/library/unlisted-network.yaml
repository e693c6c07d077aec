apiVersion: towtank/v1
kind: Scenario
description: An IAMAuthPolicy is deleted while lagging lists leave its network out, and is still taken off that network.
steps:
  - apply:
      - {kind: ServiceNetwork, name: net}
      - apiVersion: gateway.networking.k8s.io/v1
        kind: GatewayClass
        metadata: {name: lat}
        spec: {controllerName: application-networking.k8s.aws/gateway-api-controller}
      - apiVersion: gateway.networking.k8s.io/v1
        kind: Gateway
        metadata: {name: net}
        spec: {gatewayClassName: lat, listeners: [{name: plain, protocol: HTTP, port: 80}]}
      - apiVersion: application-networking.k8s.aws/v1alpha1
        kind: IAMAuthPolicy
        metadata: {name: net}
        spec:
          targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: net}
          policy: '{"Statement": [{"Effect": "Allow", "Principal": {"AWS": "111122223333"}}]}'
  - expect: {kind: Call, where: {operation: UpdateServiceNetwork}, within: 10s}
  - controller: stop
  - delete: {kind: IAMAuthPolicy, name: net}
  - fault: {reads: lattice, effect: stale, lag: 15s, for: 3s}
  - controller: start
  - settle
  - expect: {kind: IAMAuthPolicy, count: 0}
  - expect: {kind: Call, where: {operation: DeleteAuthPolicy}}
