apiVersion: towtank/v1
kind: Scenario
description: The controller starts among 10,000 pods. They fit no node, which spares the API server most writes.
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}}
      - apiVersion: elbv2.k8s.aws/v1beta1
        kind: TargetGroupBinding
        metadata: {name: web}
        spec: {targetGroupName: web, targetType: ip, serviceRef: {name: web, port: 80}}
  - settle
  - controller: stop
  - apply:
      kind: Repeat
      count: 10
      items:
        - apiVersion: apps/v1
          kind: Deployment
          metadata: {name: batch-%n}
          spec:
            replicas: 1000
            selector: {matchLabels: {app: batch-%n}}
            template:
              metadata: {labels: {app: batch-%n}}
              spec:
                nodeSelector: {pool: none}
                containers: [{name: worker, image: "example.com/worker:1", ports: [{containerPort: 8080}]}]
  - expect: {kind: Pod, count: 10000, within: 30m}
  - settle
  - controller: start
  - wait: 20s
