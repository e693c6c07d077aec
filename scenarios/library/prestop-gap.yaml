# No controller can save a pod that exits at once, as the balancer routes to it
# for another 15s. This one deregisters at the first sign of termination, even
# while its view of the EndpointSlices stands still, and reports the gap.
apiVersion: towtank/v1
kind: Scenario
name: prestop-gap
description: A pod with no preStop sleep loses requests; the controller says so.
steps:
  - apply:
      - {kind: TargetGroup, name: web, propagationDelay: 15s}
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
  - settle
  - mark

  - fault: {watch: EndpointSlice, effect: stale, for: 1m}
  - scale: {name: web, replicas: 2}
  - expect: {kind: Target, where: {state: draining}, count: 1, within: 1s}
  - settle
  - expect:
      kind: Outage
      where: {cause: deadTarget, duration: {min: 14s, max: 16s}, share: {min: 0.33, max: 0.34}}
      count: 1
  - expect: {kind: Event, where: {type: Warning, reason: PreStopGap}, count: 1}

  # The remedy. Rolling it out still stops the old pods abruptly.
  - patch:
      kind: Deployment
      name: web
      with:
        spec:
          template:
            spec:
              containers:
                - name: server
                  image: example.com/server:1
                  lifecycle: {preStop: {exec: {command: [sh, -c, sleep 20]}}}
  - settle
  - mark
  - rollout: {name: web}
  - settle
  - expect: {kind: Outage, count: 0}
  - expect: {kind: Event, where: {reason: PreStopGap}, count: 0}
