# The idle bindings sort before web, and their endpoints are newer. The budget takes over 10 s to read their groups.
apiVersion: towtank/v1
kind: Scenario
name: after a restart among more bindings than the budget can read, a target goes at once if its pod is terminating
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
  - scale: {name: web, replicas: 2}
  - wait: 2s
  - controller: start
  - expect: {kind: Target, where: {state: draining}, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: after a restart among more bindings than the budget can read, a target goes at once if its pod is terminating, and all others have changed since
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
  - scale: {name: web, replicas: 2}
  - wait: 2s
  - patch: {kind: Service, labels: {tier: idle}, with: {spec: {ports: [{port: 80, targetPort: 81}]}}}
  - wait: 2s
  - controller: start
  - expect: {kind: Target, where: {state: draining}, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: after a restart among more bindings than the budget can read, a target goes at once if its pod is gone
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
  - scale: {name: web, replicas: 2}
  - wait: 1m
  - controller: start
  - expect: {kind: Target, where: {state: draining}, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: after a restart among more bindings than the budget can read, a target goes at once if its pod has been replaced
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
  - rollout: {name: web}
  - wait: 3m
  - controller: start
  - expect: {kind: Target, where: {state: draining}, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: after a restart among more bindings than the budget can read, a target goes at once if its pod is gone from the Endpoints
settings: {aws-api-throttle: "elbv2:.*=2:8", enable-endpoint-slices: false}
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
  - scale: {name: web, replicas: 2}
  - wait: 1m
  - controller: start
  - expect: {kind: Target, where: {state: draining}, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: after a restart among more bindings than the budget can read, a target goes at once if its Service is gone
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
  - delete: {kind: Service, name: web}
  - wait: 1m
  - controller: start
  - expect: {kind: Target, where: {state: draining}, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: after a restart among more bindings than the budget can read, a target goes at once if its binding is deleted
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
  - delete: {kind: TargetGroupBinding, name: web}
  - controller: start
  - expect: {kind: Target, where: {state: draining}, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: after a restart among more bindings than the budget can read, a target goes at once if its node is gone
settings: {aws-api-throttle: "elbv2:.*=2:8"}
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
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
  - apply: {kind: NodeGroup, name: default, count: 2}
  - wait: 1m
  - controller: start
  - expect: {kind: Target, where: {state: draining}, within: 2s}
---
apiVersion: towtank/v1
kind: Scenario
name: after a restart among more bindings than the budget can read, a target goes at once if its pod ends while the binding waits for its first read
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
  - wait: 2s
  - scale: {name: web, replicas: 2}
  - expect: {kind: Target, where: {state: draining}, within: 1s}
