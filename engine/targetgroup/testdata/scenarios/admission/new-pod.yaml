apiVersion: towtank/v1
kind: Scenario
name: a new pod gets a gate for each ip binding that selects it, in place of legacy ones
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: TargetGroup, name: nodes, type: instance, balancer: nlb}
      - ../../manifests/service.yaml
  - apply: [{kind: TargetGroup, name: second}, ../../manifests/binding.yaml]
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: b}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: second}
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: c}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: nodes}
  - settle
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a, labels: {app: web}}
      spec:
        containers: [{name: c, image: c}]
        readinessGates: [{conditionType: target-health.alb.ingress.k8s.aws/old}, {conditionType: example.com/mine}]
  - expect:
      kind: Pod
      where:
        spec:
          readinessGates:
            - {conditionType: example.com/mine}
            - {conditionType: target-health.elbv2.k8s.aws/b}
            - {conditionType: target-health.elbv2.k8s.aws/web}
  - expect: {kind: Pod, where: {spec: {readinessGates: [{conditionType: target-health.elbv2.k8s.aws/c}]}}, count: 0}
  - expect: {kind: Pod, where: {spec: {readinessGates: [{conditionType: target-health.alb.ingress.k8s.aws/old}]}}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a new pod gets none if the Service does not select it
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a, labels: {app: other}}, spec: {containers: [{name: c, image: c}]}}
  - expect: {kind: Pod, where: {spec: {readinessGates: []}}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: a new pod gets none if the Service has no selector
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
      endpoints: []
  - apply: ../../manifests/binding.yaml
  - settle
  - delete: {kind: Pod}
  - settle
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a, labels: {app: web}}, spec: {containers: [{name: c, image: c}]}}
  - expect: {kind: Pod, where: {spec: {readinessGates: []}}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: a new pod gets none in a namespace without the label
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - patch: {kind: Namespace, with: {metadata: {labels: {elbv2.k8s.aws/pod-readiness-gate-inject: null}}}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a, labels: {app: web}}, spec: {containers: [{name: c, image: c}]}}
  - expect: {kind: Pod, where: {spec: {readinessGates: []}}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: a new pod gets none if it is the controller's own
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a, labels: {app: web, app.kubernetes.io/name: towtank}}
      spec: {containers: [{name: c, image: c}]}
  - expect: {kind: Pod, where: {spec: {readinessGates: []}}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: a new pod gets none, but is admitted, while the controller is down
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - controller: stop
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a, labels: {app: web}}, spec: {containers: [{name: c, image: c}]}}
  - expect: {kind: Pod, where: {spec: {readinessGates: []}}, count: 1}
