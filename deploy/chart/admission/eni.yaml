# Refuses a new pod that a SecurityGroupPolicy may select, if the webhook has missed it.
# engine/eni/internal/policy/admission_policy.go says the same in Go, for the simulator.
policy:
  # This concerns only errors of the policy itself, such as a missing CRD. With Fail,
  # those would stop the pods of namespaces that have no SecurityGroupPolicy too.
  failurePolicy: Ignore
  paramKind: {apiVersion: vpcresources.k8s.aws/v1beta1, kind: SecurityGroupPolicy}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    namespaceSelector:
      matchExpressions:
        # The chart puts the release's namespace in the place of the second.
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "towtank-system"]}
  variables:
    - name: labels
      expression: object.metadata.?labels.orValue({})
    - name: annotations
      expression: object.metadata.?annotations.orValue({})
    - name: os
      expression: >-
        object.spec.?nodeSelector[?'kubernetes.io/os'].orValue('') != ''
        ? object.spec.nodeSelector['kubernetes.io/os']
        : object.spec.?nodeSelector[?'beta.kubernetes.io/os'].orValue('')
    - name: lacksOwnGroups
      expression: >-
        !object.spec.?hostNetwork.orValue(false) && (
        'eks.amazonaws.com/fargate-profile' in variables.labels
        ? !('fargate.amazonaws.com/pod-sg' in variables.annotations)
        : variables.os != 'windows' && object.spec.containers.all(c,
        string(dyn(c).?resources.?requests[?'vpc.amazonaws.com/pod-eni'].orValue('0')) == '0'))
    - name: labelsMatch
      expression: >-
        params.spec.?podSelector.?matchLabels.orValue({}).all(key,
        key in variables.labels && variables.labels[key] == params.spec.podSelector.matchLabels[key])
    - name: expressionsMatch
      expression: >-
        params.spec.?podSelector.?matchExpressions.orValue([]).all(e,
        e.operator == 'In' ? e.key in variables.labels && variables.labels[e.key] in e.?values.orValue([])
        : e.operator == 'NotIn' ? !(e.key in variables.labels && variables.labels[e.key] in e.?values.orValue([]))
        : e.operator == 'Exists' ? e.key in variables.labels
        : e.operator == 'DoesNotExist' && !(e.key in variables.labels))
    - name: maySelect
      expression: >-
        size(params.?spec.?securityGroups.?groupIds.orValue([])) > 0
        && (has(params.spec.podSelector) || has(params.spec.serviceAccountSelector))
        && variables.labelsMatch && variables.expressionsMatch
    # Anyone can copy the webhook's annotation, so it counts only where the labels cannot decide.
    - name: ruledOutByWebhook
      expression: >-
        params.?spec.?serviceAccountSelector.hasValue() && 'towtank/no-security-group-policy' in variables.annotations
  validations:
    - expression: "!variables.lacksOwnGroups || variables.ruledOutByWebhook || !variables.maySelect"
      reason: Forbidden
      messageExpression: >-
        "SecurityGroupPolicy " + params.metadata.name + " may select this pod, but towtank's webhook has not given it
        its security groups; check that towtank is running, and create the pod again"
binding:
  validationActions: [Deny]
  # Each SecurityGroupPolicy of the pod's own namespace.
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
