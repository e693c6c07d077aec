# A gated pod is unready before and after its containers turn ready, so its
# EndpointSlice does not change. The controller has to watch the pod itself.
apiVersion: towtank/v1
kind: Scenario
name: late-containers
description: Containers that turn ready late are registered within seconds.
steps:
  - apply:
      - {kind: App, name: web, labels: {app: web}, ready: false}
      - {kind: TargetGroup, name: web, healthCheck: {interval: 5s}}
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
  - expect: {kind: Target, count: 0, for: 20m}

  - patch: {kind: App, name: web, with: {ready: true}}
  - expect: {kind: Target, count: 3, within: 4s}
  - expect: {kind: Target, where: {state: healthy}, count: 3, within: 16s}
  - expect: {kind: Pod, where: {status: {conditions: [{type: Ready, status: "True"}]}}, count: 3, within: 2s}
