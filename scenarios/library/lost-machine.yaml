# Its pods die with no preStop hook, and Kubernetes learns of it only 50s later.
# Two failed checks, 10s apart, end the outage sooner.
apiVersion: towtank/v1
kind: Scenario
name: lost-machine
description: A lost machine costs requests until health checks notice, and is then replaced.
steps:
  - apply:
      - {kind: TargetGroup, name: web, healthCheck: {interval: 10s}}
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: default
          labels: {elbv2.k8s.aws/pod-readiness-gate-inject: enabled}
      - apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec:
          selector: {app: web}
          ports: [{port: 80, targetPort: 8080}]
      - apiVersion: elbv2.k8s.aws/v1beta1
        kind: TargetGroupBinding
        metadata: {name: web}
        spec:
          targetGroupName: web
          serviceRef: {name: web, port: 80}
  - settle
  - apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 3
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers:
                - name: server
                  image: example.com/server:1
                  readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
                  lifecycle: {preStop: {sleep: {seconds: 25}}}
  - settle
  - patch: {kind: Instance, name: default-2, with: {state: terminated}}
  - expect: {kind: Target, where: {state: draining}, count: 0, for: 49s}
  - expect: {kind: Target, where: {state: draining}, count: 1, within: 3s}
  - settle
  - expect: {kind: Node, count: 2}
  - expect: {kind: Target, where: {state: healthy}, count: 3}
  - expect: {kind: Outage, where: {cause: deadTarget, duration: {min: 10s, max: 20s}}, count: 1}
