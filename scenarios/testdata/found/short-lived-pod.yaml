apiVersion: towtank/v1
kind: Scenario
name: short-lived-pod
description: The fault shifts the timing, so a pod is served that the clean run never sees.
seed: 3
lenient: true
steps:
  - fault: {call: 'kube:CreateCNINode', effect: crashBefore, times: 1, compare: true}
  - apply:
      - {kind: TargetGroup, name: web}
      - apiVersion: v1
        kind: Service
        metadata: {name: web, namespace: default}
        spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}
      - apiVersion: elbv2.k8s.aws/v1beta1
        kind: TargetGroupBinding
        metadata: {name: web, namespace: default}
        spec: {targetGroupName: web, serviceRef: {name: web, port: 80}}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: default}
        spec:
          replicas: 1
          selector: {matchLabels: {app: web}}
          template: {metadata: {labels: {app: web}}, spec: {containers: [{name: s, image: s}]}}
  - settle
  - scale: {name: web, replicas: 3}
  - rollout: {name: web}
  - settle
