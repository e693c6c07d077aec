# The new process starts on a cache from before the group was shared, and so
# never sees an edition that is multi-cluster. Only the generation tells of one.
apiVersion: towtank/v1
kind: Scenario
name: unshared-behind-cache
description: The ConfigMap of a group that is no longer shared goes, though a lagging cache hid the sharing.
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec:
          selector: {app: web}
          ports: [{port: 80, targetPort: 8080}]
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
      - apiVersion: elbv2.k8s.aws/v1beta1
        kind: TargetGroupBinding
        metadata: {name: web}
        spec:
          targetGroupName: web
          serviceRef: {name: web, port: 80}
  - settle
  - fault: {watch: TargetGroupBinding, effect: rewind, for: 1m}
  - patch: {kind: TargetGroupBinding, name: web, with: {spec: {multiClusterTargetGroup: true}}}
  - expect: {kind: ConfigMap, name: aws-lbc-targets-web, within: 5s}
  - fault: {call: "kube:DeleteConfigMap", effect: crashBefore, times: 1}
  - patch: {kind: TargetGroupBinding, name: web, with: {spec: {multiClusterTargetGroup: false}}}
  - expect: {kind: ConfigMap, name: aws-lbc-targets-web, count: 0, within: 2m}
  - expect: {kind: Target, where: {state: healthy}, count: 3}
