apiVersion: towtank/v1
kind: Scenario
name: a binding with the longest name shares a group, and leaves nothing behind
steps:
  - apply: [{kind: TargetGroup, name: web}, {kind: Target, group: web, id: 10.0.9.1, port: 8080}, ../../manifests/service.yaml]
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata:
        name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
      spec: {serviceRef: {name: web, port: http}, targetGroupName: web, multiClusterTargetGroup: true}
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - expect:
      kind: Pod
      where:
        status:
          conditions:
            - {type: target-health.elbv2.k8s.aws/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa_32859a3ab65ac529, status: "True"}
      count: 3
  - expect:
      kind: ConfigMap
      name: aws-lbc-targets-aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-8d04716440c5b2ea
  - controller: crash
  - delete: {kind: TargetGroupBinding}
  - settle
  - expect: {kind: ConfigMap, count: 0}
  - expect: {kind: Target, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: a binding with the longest name opens its gates when its Service goes, and is woken by the gate alone
steps:
  - apply: [{kind: TargetGroup, name: web}, {kind: App, name: all, healthy: false}, ../../manifests/service.yaml]
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata:
        name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
      spec: {serviceRef: {name: web, port: http}, targetGroupName: web}
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - expect:
      kind: Pod
      where:
        status:
          conditions:
            - {type: target-health.elbv2.k8s.aws/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa_32859a3ab65ac529, status: "False"}
      count: 3
  - delete: {kind: Service}
  - expect:
      kind: Pod
      where:
        status:
          conditions:
            - {type: target-health.elbv2.k8s.aws/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa_32859a3ab65ac529, status: "True"}
      count: 3
      within: 2s
  - settle
  - patch: {kind: Pod, with: {status: {conditions: []}}}
  - expect:
      kind: Pod
      where:
        status:
          conditions:
            - {type: target-health.elbv2.k8s.aws/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa_32859a3ab65ac529, status: "True"}
      count: 3
      within: 2s
