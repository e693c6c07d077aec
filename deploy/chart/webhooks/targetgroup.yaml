mutating:
  - name: default.targetgroupbinding.towtank.elbv2.k8s.aws
    clientConfig: {service: {path: /mutate-elbv2-k8s-aws-v1beta1-targetgroupbinding}}
    failurePolicy: Fail
    rules:
      - {apiGroups: [elbv2.k8s.aws], apiVersions: [v1beta1], resources: [targetgroupbindings], operations: [CREATE, UPDATE]}
  - name: gates.pod.towtank.elbv2.k8s.aws
    clientConfig: {service: {path: /mutate-v1-pod}}
    failurePolicy: Ignore
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    namespaceSelector:
      matchLabels: {elbv2.k8s.aws/pod-readiness-gate-inject: enabled}
    objectSelector:
      matchExpressions:
        - {key: app.kubernetes.io/name, operator: NotIn, values: [towtank, aws-load-balancer-controller]}
validating:
  - name: validate.targetgroupbinding.towtank.elbv2.k8s.aws
    clientConfig: {service: {path: /validate-elbv2-k8s-aws-v1beta1-targetgroupbinding}}
    failurePolicy: Fail
    rules:
      - {apiGroups: [elbv2.k8s.aws], apiVersions: [v1beta1], resources: [targetgroupbindings], operations: [CREATE, UPDATE]}
