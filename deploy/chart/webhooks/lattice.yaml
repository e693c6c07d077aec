mutating:
  - name: gates.pod.towtank.application-networking.k8s.aws
    clientConfig: {service: {path: /mutate-pod}}
    failurePolicy: Ignore
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    namespaceSelector:
      matchLabels: {application-networking.k8s.aws/pod-readiness-gate-inject: enabled}
    objectSelector:
      matchExpressions:
        - {key: app.kubernetes.io/name, operator: NotIn, values: [towtank, aws-gateway-controller-chart]}
