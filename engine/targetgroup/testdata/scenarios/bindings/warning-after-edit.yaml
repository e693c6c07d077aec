apiVersion: towtank/v1
kind: Scenario
name: a problem that lasts gets one Warning, and another after an edit that does not fix it
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - apiVersion: elbv2.k8s.aws/v1beta1
        kind: TargetGroupBinding
        metadata: {name: web}
        spec: {targetGroupName: web, serviceRef: {name: missing, port: 80}}
  - wait: 10m
  - expect: {kind: Event, where: {reason: BackendNotFound}, count: 1}
  - patch: {kind: TargetGroupBinding, name: web, with: {spec: {serviceRef: {port: 81}}}}
  - wait: 10m
  - expect: {kind: Event, where: {reason: BackendNotFound}, count: 2}
