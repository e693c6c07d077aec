# With externalTrafficPolicy Local, a node has only its own pod to send requests to.
# Without a surge it has none for a while, and the balancer is slow to notice.
apiVersion: towtank/v1
kind: Scenario
name: daemonset-rollout
description: A DaemonSet behind node ports loses requests in a rollout, unless it surges.
steps:
  - apply:
      - {kind: TargetGroup, name: edge, type: instance, balancer: nlb, healthCheck: {interval: 10s, healthyThreshold: 2, ofNode: true}}
      - {kind: KubeProxy, delay: 1s}
      - apiVersion: v1
        kind: Service
        metadata: {name: edge}
        spec:
          type: NodePort
          externalTrafficPolicy: Local
          selector: {app: edge}
          ports: [{port: 80, targetPort: 8080}]
      - apiVersion: elbv2.k8s.aws/v1beta1
        kind: TargetGroupBinding
        metadata: {name: edge}
        spec:
          targetGroupName: edge
          serviceRef: {name: edge, port: 80}
      - apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: edge}
        spec:
          selector: {matchLabels: {app: edge}}
          template:
            metadata: {labels: {app: edge}}
            spec:
              containers:
                - name: proxy
                  image: example.com/proxy:1
                  readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
                  lifecycle: {preStop: {sleep: {seconds: 5}}}
  - settle
  - rollout: {kind: DaemonSet, name: edge}
  - settle
  - expect: {kind: Outage, where: {cause: deadTarget, duration: {min: 4s}}}
  - mark
  - patch: {kind: DaemonSet, with: {spec: {updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}}}
  - rollout: {kind: DaemonSet, name: edge}
  - expect: {kind: Pod, count: 4, within: 1s}
  - settle
  - expect: {kind: DaemonSet, where: {status: {updatedNumberScheduled: 3, numberAvailable: 3}}}
  - expect: {kind: Outage, count: 0}
