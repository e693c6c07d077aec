apiVersion: towtank/v1
kind: Scenario
name: the rules of a deleted binding stay while the balancer routes, but the binding does not
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: nlb}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: TargetGroupBinding, name: web, count: 0, within: 2s}
  - expect: {kind: SecurityGroupRule, for: 5m}
  - expect: {kind: SecurityGroupRule, where: {source: sg-lb}, count: 0, within: 30s}
  - expect: {kind: ConfigMap, count: 0, within: 1s}
  - expect: {kind: Outage, where: {cause: blocked}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: the rules of a deleted binding also across a restart
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: nlb}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: TargetGroupBinding, name: web, count: 0, within: 2s}
  - controller: crash
  - apply: {kind: TargetGroup, name: admin}
  - wait: 6s
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: admin}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: admin}
  - expect: {kind: SecurityGroupRule, for: 295s}
  - expect: {kind: SecurityGroupRule, where: {source: sg-lb}, count: 0, within: 30s}
  - expect: {kind: Outage, where: {cause: blocked}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: the rules of a deleted binding and go even if no binding is left to wake the next process
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: nlb}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: TargetGroupBinding, name: web, count: 0, within: 2s}
  - controller: crash
  - expect: {kind: SecurityGroupRule, for: 5m}
  - expect: {kind: SecurityGroupRule, count: 0, within: 1m}
  - expect: {kind: ConfigMap, count: 0, within: 1s}
---
apiVersion: towtank/v1
kind: Scenario
name: the rules of a deleted binding stay beside those of a successor of the same name
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: nlb}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: TargetGroupBinding, name: web, count: 0, within: 2s}
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: web}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupName: web
        networking: {ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]}
  - expect: {kind: SecurityGroupRule, count: 2, within: 5s}
  - controller: crash
  - expect: {kind: SecurityGroupRule, count: 2, for: 5m}
  - settle
  - expect: {kind: SecurityGroupRule, where: {source: sg-lb}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: the rules of a deleted binding pass to a successor that needs them, with no write
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: nlb}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: TargetGroupBinding, name: web, count: 0, within: 2s}
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: web}
      spec:
        serviceRef: {name: web, port: http}
        targetGroupName: web
        networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}
  - settle
  - wait: 10m
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: the rules of a deleted binding keep their part of a merged range
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: nlb}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - apply: {kind: TargetGroup, name: admin}
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: admin}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: admin}
  - patch:
      kind: TargetGroupBinding
      name: admin
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 9090}]}]}}}
  - settle
  - delete: {kind: TargetGroupBinding, name: web}
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, for: 5m}
  - settle
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: the rules of a deleted binding stay if a user removes the finalizer
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: nlb}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - scale: {name: web, replicas: 0}
  - wait: 1s
  - fault: {watch: TargetGroupBinding, effect: drop, for: 2s}
  - delete: {kind: TargetGroupBinding}
  - patch: {kind: TargetGroupBinding, with: {metadata: {finalizers: null}}}
  - expect: {kind: SecurityGroupRule, for: 5m}
  - expect: {kind: SecurityGroupRule, where: {source: sg-lb}, count: 0, within: 30s}
---
apiVersion: towtank/v1
kind: Scenario
name: the rules of a deleted binding hold the finalizer if they cannot be recorded
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: nlb}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - fault: {call: "kube:CreateConfigMap", effect: error, code: Forbidden}
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: SecurityGroupRule, for: 5m}
  - expect: {kind: TargetGroupBinding, count: 1}
  - expect: {kind: TargetGroupBinding, count: 0, within: 20s}
  - expect: {kind: SecurityGroupRule, where: {}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: the rules of a deleted binding or if the Service has gone too
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: nlb}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - delete: {kind: Service}
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: SecurityGroupRule, for: 5m}
  - expect: {kind: TargetGroupBinding, count: 1}
  - expect: {kind: TargetGroupBinding, count: 0, within: 20s}
  - expect: {kind: SecurityGroupRule, where: {}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: the rules of a deleted binding need no record if no target gets requests
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: nlb}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - scale: {name: web, replicas: 0}
  - settle
  - wait: 1m
  - mark
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: TargetGroupBinding, name: web, count: 0, within: 2s}
  - expect: {kind: Call, where: {operation: CreateConfigMap}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: the rules of a deleted binding are recorded in the one namespace that is served
settings: {watch-namespace: default, controllers: targetgroup}
steps:
  - apply: [{kind: SecurityGroup, name: sg-lb}]
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: nlb}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 1m
  - mark
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: TargetGroupBinding, name: web, count: 0, within: 2s}
  - expect: {kind: ConfigMap, namespace: default, name: towtank-retained-rules}
