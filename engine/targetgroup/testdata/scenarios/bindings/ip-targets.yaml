apiVersion: towtank/v1
kind: Scenario
name: "T2-T6: ip targets follow a change of the Service's port"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Service, with: {spec: {ports: [{name: http, port: 80, targetPort: 7070}]}}}
  - expect: {kind: Target, where: {port: 7070}, count: 3, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T2-T6: ip targets come from Endpoints if the flag says so"
settings: {enable-endpoint-slices: false, controllers: targetgroup}
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {watch: EndpointSlice, effect: stale}
  - rollout: {name: web}
  - settle
  - expect: {kind: Target, where: {state: healthy, port: 8080}, count: 3}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T2-T6: ip targets are of the group's address family"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, ipAddressType: ipv6}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: IPFamilyMismatch}]}}
      within: 5s
  - settle
  - expect: {kind: Target, count: 0}
  - patch: {kind: Service, with: {spec: {ipFamilyPolicy: RequireDualStack}}}
  - settle
  - expect: {kind: Target, labels: {app: web}, where: {id: "2001:db8::a00:5", state: healthy}}
  - expect: {kind: Pod, where: {status: {conditions: [{type: Ready, status: "True"}]}}, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "T2-T6: ip targets are first addresses that name a known pod"
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
      - {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
      - {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: mine, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{port: 8080}]
      endpoints:
        - {addresses: [10.0.9.1, 10.0.9.2], targetRef: {kind: Pod, name: a}}
        - {addresses: [10.0.9.3]}
        - {addresses: [10.0.9.4], targetRef: {kind: Pod, name: absent}}
        - {addresses: [10.0.9.5], targetRef: {kind: Pod, name: b, uid: other}}
  - apply: ../../manifests/binding.yaml
  - settle
  - expect: {kind: Target, where: {id: 10.0.9.1, port: 8080}}
  - expect: {kind: Target, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "T2-T6: ip targets count if ready, even when terminating; serving is ignored"
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
      - {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
      - {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: mine, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{port: 8080}]
      endpoints:
        - {addresses: [10.0.9.1], targetRef: {kind: Pod, name: a}, conditions: {ready: true, terminating: true}}
        - {addresses: [10.0.9.2], targetRef: {kind: Pod, name: b}, conditions: {ready: false, serving: true, terminating: true}}
  - apply: ../../manifests/binding.yaml
  - settle
  - expect: {kind: Target, where: {id: 10.0.9.1}}
  - expect: {kind: Target, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "T2-T6: ip targets stay to the end if the Service publishes unready addresses"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Service, with: {spec: {publishNotReadyAddresses: true}}}
  - settle
  - scale: {name: web, replicas: 2}
  - expect: {kind: Target, where: {state: draining}, count: 0, for: 24s}
  - expect: {kind: Target, where: {state: draining}, within: 3s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T2-T6: ip targets leave when their containers turn unready"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - apply: {kind: App, name: all, ready: false}
  - expect: {kind: Target, where: {state: draining}, count: 3, within: 8s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T2-T6: ip targets leave an unreachable node"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Node, name: default-1, with: {status: {conditions: [{type: Ready, status: Unknown}]}}}
  - expect: {kind: Target, where: {state: draining}, count: 1, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T2-T6: ip targets fail open when every node is unreachable"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - controller: stop
  - patch: {kind: Node, with: {status: {conditions: [{type: Ready, status: Unknown}]}}}
  - wait: 1s
  - controller: start
  - wait: 4m
  - expect: {kind: Call, where: {api: elbv2, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T2-T6: ip targets do not fail open if that is switched off"
settings: {feature-gates: {EndpointsFailOpen: false}}
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Node, with: {status: {conditions: [{type: Ready, status: Unknown}]}}}
  - expect: {kind: Target, where: {state: draining}, count: 3, within: 2s}
