apiVersion: towtank/v1
kind: Scenario
name: "T6-T8: instance targets are the nodes, at the node port"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - expect: {kind: Target, where: {port: 30080, state: healthy}, count: 3}
  - expect: {kind: Pod, where: {spec: {readinessGates: []}}, count: 3}
  - patch: {kind: NodeGroup, with: {count: 4}}
  - expect: {kind: Target, where: {id: default-4}, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T6-T8: instance targets need a node port, and stay as they are without one"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Service, with: {spec: {type: ClusterIP}}}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: NoNodePort}]}}
      within: 5s
  - settle
  - expect: {kind: Call, where: {api: elbv2, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T6-T8: instance targets match the node selector"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: TargetGroupBinding, with: {spec: {nodeSelector: {matchLabels: {topology.kubernetes.io/zone: us-west-2b}}}}}
  - settle
  - expect: {kind: Target, where: {id: default-2}}
  - expect: {kind: Target, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "T6-T8: instance targets ignore cordons, and taints that do not exclude"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - drain: {node: default-1}
  - patch: {kind: Node, name: default-2, with: {spec: {taints: [{key: karpenter.sh/disrupted, effect: PreferNoSchedule}]}}}
  - settle
  - expect: {kind: Call, where: {api: elbv2, write: true}, count: 0}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T6-T8: instance targets ignore externalTrafficPolicy, which health checks make up for"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Service, with: {spec: {externalTrafficPolicy: Local}}}
  - scale: {name: web, replicas: 2}
  - settle
  - expect: {kind: Call, where: {api: elbv2, write: true}, count: 0}
  - expect: {kind: Target, where: {state: unhealthy}, count: 1}
  - expect: {kind: Outage, where: {cause: deadTarget, duration: {min: 30s, max: 60s}}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "T6-T8: instance targets fail open when every node is unreachable"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - controller: stop
  - patch: {kind: Node, with: {status: {conditions: [{type: Ready, status: Unknown}]}}}
  - controller: start
  - wait: 4m
  - expect: {kind: Call, where: {api: elbv2, write: true}, count: 0}
