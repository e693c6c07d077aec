apiVersion: towtank/v1
kind: Scenario
name: with the webhooks off, an edit of an immutable field is reported, while the old group follows the pods, until it is undone
steps:
  - apply:
      - kind: TargetGroup
        name: old
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        deregistrationDelay: 1s
      - kind: TargetGroup
        name: new
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/new/0000000000000002'
      - ../manifests/service.yaml
      - ../manifests/pods.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: web}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupARN: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        targetType: ip
  - wait: 2m
  - patch:
      kind: TargetGroupBinding
      with: {spec: {targetGroupARN: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/new/0000000000000002'}}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: ImmutableFieldChanged}]}}
      within: 2s
  - controller: crash
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: ImmutableFieldChanged}]}}
      for: 10m
  - scale: {name: web, replicas: 4}
  - expect: {kind: Target, where: {group: old, state: healthy}, count: 4, within: 1m}
  - patch:
      kind: TargetGroupBinding
      with:
        spec:
          targetGroupARN: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
          targetType: ip
  - expect: {kind: TargetGroupBinding, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}
  - expect: {kind: Call, where: {resource: new, write: true}, count: 0}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: with the webhooks off, an edit of an immutable field is noticed if it was made while the controller was away, and leaks nothing at deletion
steps:
  - apply:
      - kind: TargetGroup
        name: old
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        deregistrationDelay: 1s
      - kind: TargetGroup
        name: new
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/new/0000000000000002'
      - ../manifests/service.yaml
      - ../manifests/pods.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: web}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupARN: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        targetType: ip
  - wait: 2m
  - controller: stop
  - patch:
      kind: TargetGroupBinding
      with: {spec: {targetGroupARN: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/new/0000000000000002'}}
  - controller: start
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: ImmutableFieldChanged}]}}
      within: 10s
  - expect: {kind: Target, where: {group: old, state: healthy}, count: 3, within: 1m}
  - controller: stop
  - delete: {kind: TargetGroupBinding}
  - controller: start
  - expect: {kind: TargetGroupBinding, count: 0, within: 2m}
  - expect: {kind: Target, count: 0}
  - expect: {kind: Call, where: {resource: new, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: with the webhooks off, an edit of an immutable field is noticed if it takes the record away
steps:
  - apply:
      - kind: TargetGroup
        name: old
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        deregistrationDelay: 1s
      - kind: TargetGroup
        name: new
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/new/0000000000000002'
      - ../manifests/service.yaml
      - ../manifests/pods.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: web}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupARN: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        targetType: ip
  - wait: 2m
  - patch:
      kind: TargetGroupBinding
      with:
        metadata: {annotations: null}
        spec: {targetGroupARN: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/new/0000000000000002'}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: ImmutableFieldChanged}]}}
      within: 2s
  - controller: crash
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: ImmutableFieldChanged}]}}
      for: 1m
  - expect: {kind: Target, where: {group: old, state: healthy}, count: 3, within: 1m}
  - expect: {kind: Call, where: {resource: new, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: with the webhooks off, an edit of an immutable field keeps the old group from a second binding
steps:
  - apply:
      - kind: TargetGroup
        name: old
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        deregistrationDelay: 1s
      - kind: TargetGroup
        name: new
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/new/0000000000000002'
      - ../manifests/service.yaml
      - ../manifests/pods.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: web}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupARN: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        targetType: ip
  - wait: 2m
  - patch:
      kind: TargetGroupBinding
      with: {spec: {targetGroupARN: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/new/0000000000000002'}}
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: second}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupARN: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        targetType: ip
  - expect: {kind: TargetGroupBinding, name: second, where: {status: {conditions: [{reason: TargetGroupInUse}]}}, within: 5s}
  - delete: {kind: TargetGroupBinding, name: second}
  - wait: 1m
  - expect: {kind: Target, where: {group: old, state: healthy}, count: 3, within: 1m}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: with the webhooks off, an edit of an immutable field of the target type removes no target
steps:
  - apply:
      - kind: TargetGroup
        name: old
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        deregistrationDelay: 1s
      - kind: TargetGroup
        name: new
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/new/0000000000000002'
      - ../manifests/service.yaml
      - ../manifests/pods.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: web}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupARN: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        targetType: ip
  - wait: 2m
  - patch: {kind: TargetGroupBinding, with: {spec: {targetType: instance}}}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: ImmutableFieldChanged}]}}
      within: 2s
  - controller: crash
  - wait: 5m
  - expect: {kind: Target, where: {group: old, state: healthy}, count: 3, within: 1m}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: with the webhooks off, an edit of an immutable field of the family removes no target
steps:
  - apply:
      - kind: TargetGroup
        name: old
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        deregistrationDelay: 1s
      - kind: TargetGroup
        name: new
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/new/0000000000000002'
      - ../manifests/service.yaml
      - ../manifests/pods.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: web}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupARN: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        targetType: ip
  - wait: 2m
  - patch: {kind: TargetGroupBinding, with: {spec: {ipAddressType: ipv6}}}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: ImmutableFieldChanged}]}}
      within: 2s
  - controller: crash
  - wait: 5m
  - expect: {kind: Target, where: {group: old, state: healthy}, count: 3, within: 1m}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: with the webhooks off, an edit of an immutable field of the VPC holds up no new target
steps:
  - apply:
      - kind: TargetGroup
        name: old
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        deregistrationDelay: 1s
      - kind: TargetGroup
        name: new
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/new/0000000000000002'
      - ../manifests/service.yaml
      - ../manifests/pods.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: web}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupARN: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        targetType: ip
  - wait: 2m
  - patch: {kind: TargetGroupBinding, with: {spec: {vpcID: vpc-00000000}}}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: ImmutableFieldChanged}]}}
      within: 2s
  - controller: crash
  - scale: {name: web, replicas: 4}
  - expect: {kind: Target, where: {state: healthy}, count: 4, within: 1m}
---
apiVersion: towtank/v1
kind: Scenario
name: with the webhooks off, an edit of an immutable field is followed if it says what is true of the group
steps:
  - apply:
      - kind: TargetGroup
        name: old
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        deregistrationDelay: 1s
      - kind: TargetGroup
        name: new
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/new/0000000000000002'
      - ../manifests/service.yaml
      - ../manifests/pods.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: web}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupARN: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        targetType: instance
        vpcID: vpc-00000000
  - wait: 2m
  - patch: {kind: TargetGroupBinding, with: {spec: {targetType: ip, ipAddressType: ipv4, vpcID: vpc-0123456789abcdef0}}}
  - expect: {kind: TargetGroupBinding, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}
  - expect: {kind: Target, where: {group: old, state: healthy}, count: 3, within: 1m}
---
apiVersion: towtank/v1
kind: Scenario
name: with the webhooks off, an edit of an immutable field is followed once the old group is gone
steps:
  - apply:
      - kind: TargetGroup
        name: old
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        deregistrationDelay: 1s
      - kind: TargetGroup
        name: new
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/new/0000000000000002'
      - ../manifests/service.yaml
      - ../manifests/pods.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: web}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupARN: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        targetType: ip
  - wait: 2m
  - delete: {kind: TargetGroup, name: old}
  - patch:
      kind: TargetGroupBinding
      with: {spec: {targetGroupARN: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/new/0000000000000002'}}
  - expect: {kind: Target, where: {group: new, state: healthy}, count: 3, within: 8m}
  - expect: {kind: TargetGroupBinding, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}
---
apiVersion: towtank/v1
kind: Scenario
name: with the webhooks off, an edit of an immutable field is followed if the field was missing
steps:
  - apply:
      - kind: TargetGroup
        name: old
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
        deregistrationDelay: 1s
      - kind: TargetGroup
        name: new
        arn: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/new/0000000000000002'
      - ../manifests/service.yaml
      - ../manifests/pods.yaml
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: web}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: old}
  - wait: 2m
  - patch:
      kind: TargetGroupBinding
      with:
        spec:
          targetGroupARN: 'arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/old/0000000000000001'
          targetType: ip
  - expect: {kind: TargetGroupBinding, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 3m}
  - expect: {kind: Target, where: {group: old, state: healthy}, count: 3, within: 1m}
