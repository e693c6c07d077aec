apiVersion: towtank/v1
kind: Scenario
name: "T13: a group in another account is reached through the role, whose session is kept"
steps:
  - apply:
      - {kind: TargetGroup, name: web, account: "444455556666", vpc: vpc-0000000b}
      - {kind: Role, name: "arn:aws:iam::444455556666:role/ingress", externalId: secret}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: web}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupName: web
        iamRoleArnToAssume: "arn:aws:iam::444455556666:role/ingress"
        assumeRoleExternalId: secret
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - expect: {kind: Target, where: {zone: all, state: healthy}, count: 3}
  - expect: {kind: Call, where: {api: sts}, count: 1}
  - wait: 2h15m
  - expect: {kind: Call, where: {api: sts}, count: 3}
  - expect: {kind: Call, where: {api: elbv2, result: ExpiredToken}, count: 0}
  - delete: {kind: TargetGroupBinding}
  - settle
  - expect: {kind: Target, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T13: a group in another account is not given our zones' names"
steps:
  - apply:
      - {kind: TargetGroup, name: web, account: "444455556666", vpc: vpc-0000000b, crossZone: false}
      - {kind: Role, name: "arn:aws:iam::444455556666:role/ingress", externalId: secret}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: web}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupName: web
        iamRoleArnToAssume: "arn:aws:iam::444455556666:role/ingress"
        assumeRoleExternalId: secret
  - settle
  - apply: ../../manifests/pods.yaml
  - wait: 10s
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: TargetsRefused}]}}
      within: 5s
  - expect: {kind: Target, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T13: a group in another account is reported when the role is refused, and its binding stays"
steps:
  - apply:
      - {kind: TargetGroup, name: web, account: "444455556666", vpc: vpc-0000000b}
      - {kind: Role, name: "arn:aws:iam::444455556666:role/ingress", externalId: secret}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: web}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupName: web
        iamRoleArnToAssume: "arn:aws:iam::444455556666:role/ingress"
        assumeRoleExternalId: secret
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - patch: {kind: TargetGroupBinding, with: {spec: {assumeRoleExternalId: wrong}}}
  - scale: {name: web, replicas: 2}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: RoleNotAssumed}]}}
      within: 5s
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: TargetGroupBinding, for: 10m}
  - patch: {kind: TargetGroupBinding, with: {spec: {assumeRoleExternalId: secret}}}
  - settle
  - expect: {kind: Target, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T13: a group in another account is not taken for gone when STS finds the role invalid"
steps:
  - apply:
      - {kind: TargetGroup, name: web, account: "444455556666", vpc: vpc-0000000b}
      - {kind: Role, name: "arn:aws:iam::444455556666:role/ingress", externalId: secret}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: web}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupName: web
        iamRoleArnToAssume: "arn:aws:iam::444455556666:role/ingress"
        assumeRoleExternalId: secret
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - patch: {kind: TargetGroupBinding, with: {spec: {iamRoleArnToAssume: nonsense}}}
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: TargetGroupBinding, for: 10m}
  - patch: {kind: TargetGroupBinding, with: {spec: {iamRoleArnToAssume: "arn:aws:iam::444455556666:role/ingress"}}}
  - settle
  - expect: {kind: Target, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: "T13: a group in another account has a request budget of its own"
settings: {aws-api-throttle: "elbv2:^DeregisterTargets$=0.01:1"}
steps:
  - apply:
      - {kind: TargetGroup, name: web, account: "444455556666", vpc: vpc-0000000b}
      - {kind: Role, name: "arn:aws:iam::444455556666:role/ingress", externalId: secret}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: web}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupName: web
        iamRoleArnToAssume: "arn:aws:iam::444455556666:role/ingress"
        assumeRoleExternalId: secret
  - settle
  - apply: ../../manifests/pods.yaml
  - apply: {kind: TargetGroup, name: home}
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: home}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: home}
  - settle
  - scale: {name: web, replicas: 2}
  - expect: {kind: Target, where: {state: draining}, count: 2, within: 2s}
