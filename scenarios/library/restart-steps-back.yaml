# As read-steps-back, but across a restart. The gate on the pod is then the only
# record that the target was initial, and it is too young to outweigh a read.
apiVersion: towtank/v1
kind: Scenario
name: restart-steps-back
description: A new process whose first reads show an address's earlier life opens no gate.
steps:
  - apply:
      - {kind: NodeGroup, name: pool, count: 1}
      - {kind: App, name: broken, labels: {version: "2"}, healthy: false, ready: false}
      - {kind: TargetGroup, name: web, healthCheck: {interval: 2m}}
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
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 1
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              # Spelt out, as the webhook cannot add it while the controller is down.
              readinessGates: [{conditionType: target-health.elbv2.k8s.aws/web}]
              containers:
                - name: server
                  image: example.com/server:1
                  readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
  - settle
  - controller: stop
  - scale: {name: web, replicas: 0}
  - wait: 35s # The address cools down for 30s.
  - patch:
      kind: Deployment
      name: web
      with: {spec: {replicas: 1, template: {metadata: {labels: {version: "2"}}}}}
  - wait: 5s
  - expect: {kind: Target, labels: {version: "2"}, where: {state: healthy}, count: 1}

  - controller: start
  - expect: {kind: Target, where: {state: draining}, within: 5s}
  - patch: {kind: App, name: broken, with: {ready: true}}
  - expect: {kind: Target, where: {state: initial}, within: 10s}
  - wait: 1s
  - controller: crash
  - fault: {reads: elbv2, effect: stale, lag: 15s, for: 20s}
  - expect: {kind: Pod, where: {status: {conditions: [{type: Ready, status: "True"}]}}, count: 0, for: 5m}
