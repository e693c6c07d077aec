# The request that creates a shared group's record outlives its sender. The next
# process finds no record, and must look again before it lets the binding go.
apiVersion: towtank/v1
kind: Scenario
name: late-configmap
description: A shared group's ConfigMap that lands after a crash and a deletion is still cleaned up.
steps:
  - apply:
      - {kind: TargetGroup, name: web}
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
          multiClusterTargetGroup: true
  - settle
  - fault: {call: "kube:CreateConfigMap", effect: crashInFlight, by: 25s, times: 1}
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
  - wait: 10s
  - delete: {kind: TargetGroupBinding, name: web}
  - expect: {kind: ConfigMap, name: aws-lbc-targets-web, within: 30s}
  - expect: {kind: TargetGroupBinding, count: 0, within: 1m}
  - expect: {kind: ConfigMap, name: aws-lbc-targets-web, count: 0}
