apiVersion: towtank/v1
kind: Scenario
name: upstream's examples work unchanged gRPC
x-spec:
  needs: ../../../../../../shared/upstream
steps:
  - apply: {kind: ServiceNetwork, name: my-hotel}
  - apply: ../../../../../../shared/upstream/examples/lattice/gatewayclass.yaml
  - apply: ../../../../../../shared/upstream/examples/lattice/my-hotel-gateway-multi-listeners.yaml
  - apply: ../../../../../../shared/upstream/examples/lattice/greeter-grpc-server.yaml
  - apply: ../../../../../../shared/upstream/examples/lattice/greeter-grpc-route.yaml
  - settle
  - expect: {kind: Event, where: {type: Warning}, count: 0}
  - expect: {kind: LatticeService, where: {networks: [my-hotel]}}
  - expect: {kind: LatticeListener, count: 1}
  - expect:
      kind: GRPCRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "True", reason: Accepted}
                - {type: ResolvedRefs, status: "True", reason: ResolvedRefs}
  - expect: {kind: LatticeTargetGroup, where: {protocolVersion: GRPC}, count: 1}
  - request:
      service: greeter-grpc-route-default
      port: 443
      method: POST
      path: /helloworld.Greeter/SayHello
      reaches: {port: 50051}
  - request: {service: greeter-grpc-route-default, port: 443, method: POST, path: /helloworld.Greeter/Other, status: 404}
---
apiVersion: towtank/v1
kind: Scenario
name: upstream's examples work unchanged TLS passthrough
x-spec:
  needs: ../../../../../../shared/upstream
steps:
  - apply: {kind: ServiceNetwork, name: my-hotel-tls-passthrough}
  - apply: ../../../../../../shared/upstream/examples/lattice/gatewayclass.yaml
  - apply: ../../../../../../shared/upstream/examples/lattice/my-gateway-tls-passthrough.yaml
  - apply: ../../../../../../shared/upstream/examples/lattice/nginx-server-tls-passthrough.yaml
  - apply: ../../../../../../shared/upstream/examples/lattice/tlsroute-nginx.yaml
  - settle
  - expect: {kind: Event, where: {type: Warning}, count: 0}
  - expect: {kind: LatticeService, where: {networks: [my-hotel-tls-passthrough]}}
  - expect: {kind: LatticeListener, count: 1}
  - expect:
      kind: TLSRoute
      where:
        status:
          parents:
            - conditions:
                - {type: Accepted, status: "True", reason: Accepted}
                - {type: ResolvedRefs, status: "True", reason: ResolvedRefs}
  - expect: {kind: LatticeTargetGroup, where: {protocol: TCP}, count: 1}
  - request: {service: nginx-tls-route-default, port: 443, reaches: {labels: {app: nginx-tls}, port: 443}}
