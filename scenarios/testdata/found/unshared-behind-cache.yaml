apiVersion: towtank/v1
kind: Scenario
name: unshared-behind-cache
description: Found by chaos in generated-shared-groups, seed 7630.
seed: 7630
lenient: true
steps:
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: aws-lbc-targets-app-1, namespace: default}
        data: {targets: '10.9.0.2:8080'}
      - {kind: TargetGroup, name: app-1}
      - apiVersion: v1
        kind: Service
        metadata: {name: app-1, namespace: default}
        spec:
          type: NodePort
          ipFamilyPolicy: PreferDualStack
          selector: {app: app-1}
          ports: [{name: http, port: 80, targetPort: 8080}]
      - apiVersion: elbv2.k8s.aws/v1beta1
        kind: TargetGroupBinding
        metadata: {name: app-1, namespace: default}
        spec: {multiClusterTargetGroup: true, targetGroupName: app-1, serviceRef: {name: app-1, port: http}}
  - wait: 6s
  - fault: {watch: '*', effect: rewind, for: 6m6s}
  - patch: {kind: TargetGroupBinding, name: app-1, with: {spec: {multiClusterTargetGroup: false}}}
  - controller: crash
  - settle
