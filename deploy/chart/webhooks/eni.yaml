mutating:
  - name: request.pod.towtank.vpc.k8s.aws
    clientConfig: {service: {path: /mutate-v1-pod-eni}}
    failurePolicy: Ignore
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
validating:
  - name: validate.pod.towtank.vpc.k8s.aws
    clientConfig: {service: {path: /validate-v1-pod}}
    failurePolicy: Ignore
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  - name: validate.node.towtank.vpc.k8s.aws
    clientConfig: {service: {path: /validate-v1-node}}
    failurePolicy: Ignore
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [UPDATE]}
