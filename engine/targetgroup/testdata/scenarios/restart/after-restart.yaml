apiVersion: towtank/v1
kind: Scenario
name: after a restart every group is read once, and nothing is written
settings: {aws-api-throttle: "elbv2:.*=2:8"}
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - apply:
      kind: Repeat
      count: 30
      items:
        - {kind: TargetGroup, name: idle-%n}
        - apiVersion: v1
          kind: Service
          metadata: {name: idle-%n, labels: {tier: idle}}
          spec: {selector: {app: idle}, ports: [{port: 80}]}
        - apiVersion: elbv2.k8s.aws/v1beta1
          kind: TargetGroupBinding
          metadata: {name: idle-%n}
          spec: {targetGroupName: idle-%n, serviceRef: {name: idle-%n, port: 80}}
  - settle
  - wait: 10s
  - controller: stop
  - mark
  - controller: start
  - wait: 30s
  - expect: {kind: Call, where: {operation: DescribeTargetHealth}, count: 31}
  - expect: {kind: Call, where: {write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: after a restart a new binding does not wait for the old ones
settings: {aws-api-throttle: "elbv2:.*=2:8"}
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - apply:
      kind: Repeat
      count: 30
      items:
        - {kind: TargetGroup, name: idle-%n}
        - apiVersion: v1
          kind: Service
          metadata: {name: idle-%n, labels: {tier: idle}}
          spec: {selector: {app: idle}, ports: [{port: 80}]}
        - apiVersion: elbv2.k8s.aws/v1beta1
          kind: TargetGroupBinding
          metadata: {name: idle-%n}
          spec: {targetGroupName: idle-%n, serviceRef: {name: idle-%n, port: 80}}
  - settle
  - wait: 10s
  - controller: stop
  - controller: start
  - wait: 1s
  - apply: {kind: TargetGroup, name: new}
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: new}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: new}
  - expect: {kind: Target, where: {group: new}, count: 3, within: 8s}
