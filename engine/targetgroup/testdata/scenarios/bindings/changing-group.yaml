apiVersion: towtank/v1
kind: Scenario
name: "T9-T13: changing the group strangers go, whoever added them, and other groups stay"
steps:
  - apply: [{kind: TargetGroup, name: web}, {kind: TargetGroup, name: other}, ../../manifests/service.yaml]
  - apply:
      - {kind: Target, group: web, id: 192.168.0.1, zone: all}
      - {kind: Target, group: other, id: 10.0.9.1}
      - ../../manifests/binding.yaml
  - settle
  - expect: {kind: Target, where: {group: other}}
  - expect: {kind: Target, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "T9-T13: changing the group a draining target that is wanted again is registered again"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Service, with: {spec: {selector: {app: other}}}}
  - expect: {kind: Target, where: {state: draining}, count: 3, within: 11s}
  - patch: {kind: Service, with: {spec: {selector: {app: web}}}}
  - expect: {kind: Target, where: {state: initial}, count: 3, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T9-T13: changing the group an unhealthy.draining target is still registered, so it is deregistered once and never registered again"
steps:
  - apply:
      - kind: TargetGroup
        name: web
        deregistrationDelay: 1m
        balancer: nlb
        keepUnhealthyConnections: true
        unhealthyDraining: 1h
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - apply: {kind: App, name: all, healthy: false}
  - expect: {kind: Target, where: {state: unhealthy.draining}, count: 3, within: 61s}
  - controller: crash
  - wait: 1m
  - scale: {name: web, replicas: 2}
  - expect: {kind: Target, where: {state: draining}, count: 1, within: 2s}
  - controller: crash
  - wait: 2m
  - expect: {kind: Call, where: {operation: DeregisterTargets}, count: 1}
  - expect: {kind: Call, where: {operation: RegisterTargets}, count: 0}
  - apply: {kind: App, name: all, healthy: true}
---
apiVersion: towtank/v1
kind: Scenario
name: "T9-T13: changing the group a deregistration whose reply is lost is not repeated"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "elbv2:DeregisterTargets", effect: lostReply, times: 1}
  - scale: {name: web, replicas: 2}
  - settle
  - expect: {kind: Call, where: {operation: DeregisterTargets}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "T9-T13: changing the group deregistering comes first, and its failure stops the pass"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "elbv2:DeregisterTargets", effect: error, code: AccessDenied}
  - delete: {kind: Pod}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: FailedReconcile}]}}
      within: 5s
  - expect: {kind: Call, where: {operation: RegisterTargets}, count: 0, for: 10m}
---
apiVersion: towtank/v1
kind: Scenario
name: "T9-T13: changing the group a deregistration does not wait for reads"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "elbv2:DescribeTargetHealth", effect: delay, by: 20s}
  - scale: {name: web, replicas: 2}
  - expect: {kind: Target, where: {state: draining}, within: 1s}
  - wait: 5m
---
apiVersion: towtank/v1
kind: Scenario
name: "T9-T13: changing the group a batch holds 200 targets"
steps:
  - apply: [{kind: TargetGroup, name: web}, ../../manifests/service.yaml, ../../manifests/pods.yaml]
  - scale: {name: web, replicas: 201}
  - settle
  - apply: ../../manifests/binding.yaml
  - settle
  - expect: {kind: Call, where: {operation: RegisterTargets}, count: 2}
---
apiVersion: towtank/v1
kind: Scenario
name: "T9-T13: changing the group a full group takes what fits, and the rest when there is room"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, maxTargets: 2}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - expect: {kind: Target, count: 2}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: TargetsRefused}]}}
      within: 5s
  - expect: {kind: Pod, where: {status: {conditions: [{type: target-health.elbv2.k8s.aws/web, status: Unknown}]}}, count: 1}
  - patch: {kind: TargetGroup, with: {maxTargets: 3}}
  - expect: {kind: Target, count: 3, within: 125s}
---
apiVersion: towtank/v1
kind: Scenario
name: "T9-T13: changing the group an address in a secondary block is inside the VPC"
steps:
  - apply:
      - {kind: Subnet, name: subnet-a, cidr: 100.64.0.0/24}
      - {kind: TargetGroup, name: web}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
      - ../../manifests/pods.yaml
  - settle
  - expect: {kind: Target, where: {id: 100.64.0.5, zone: us-west-2a}}
---
apiVersion: towtank/v1
kind: Scenario
name: "T9-T13: changing the group an address outside the group's VPC is in zone all"
steps:
  - apply: {kind: VPC, name: vpc-0000000a, cidrs: [10.9.0.0/16]}
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, vpc: vpc-0000000a}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - expect: {kind: Target, where: {zone: all}, count: 3}
  - controller: crash
  - scale: {name: web, replicas: 1}
  - settle
  - expect: {kind: Target, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "T9-T13: changing the group or in its node's zone, without cross-zone balancing"
steps:
  - apply: {kind: VPC, name: vpc-0000000a, cidrs: [10.9.0.0/16]}
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, vpc: vpc-0000000a, crossZone: false}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - expect: {kind: Target, where: {id: 10.0.64.5, zone: us-west-2b}}
  - expect: {kind: Target, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "T9-T13: changing the group requests that the account throttles go through in the end"
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: {kind: RateLimit, name: elbv2-account, burst: 1, perSecond: 0.1}
  - apply: ../../manifests/pods.yaml
  - settle
  - expect: {kind: Call, where: {result: Throttling}}
  - expect: {kind: Pod, where: {status: {conditions: [{type: Ready, status: "True"}]}}, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "T9-T13: changing the group unless the pacing is set to match"
settings: {aws-api-throttle: "Elastic Load Balancing v2:.*=0.5:1"}
steps:
  - apply: {kind: RateLimit, name: elbv2-account, burst: 2, perSecond: 0.5}
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - expect: {kind: Call, where: {result: Throttling}, count: 0}
