apiVersion: towtank/v1
kind: Scenario
name: a multi-cluster group has its own targets recorded, and only those removed
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m}
      - {kind: Target, group: web, id: 10.0.9.1, port: 8080}
      - ../../manifests/service.yaml
  - apply: ../../manifests/binding-multi-cluster.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - expect:
      kind: ConfigMap
      name: aws-lbc-targets-web
      where: {data: {targets: "10.0.0.5:8080,10.0.128.5:8080,10.0.64.5:8080"}}
      within: 1m
  - scale: {name: web, replicas: 0}
  - expect: {kind: ConfigMap, name: aws-lbc-targets-web, where: {data: {targets: ""}}, within: 1m}
  - settle
  - expect: {kind: Target, count: 1}
  - scale: {name: web, replicas: 2}
  - settle
  - delete: {kind: TargetGroupBinding}
  - settle
  - expect: {kind: Target, where: {id: 10.0.9.1}}
  - expect: {kind: Target, count: 1}
  - expect: {kind: ConfigMap, name: aws-lbc-targets-web, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a multi-cluster group gets no target that could not be recorded
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m}
      - {kind: Target, group: web, id: 10.0.9.1, port: 8080}
      - ../../manifests/service.yaml
  - apply: ../../manifests/binding-multi-cluster.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "kube:UpdateConfigMap", effect: error, for: 1m}
  - scale: {name: web, replicas: 4}
  - expect: {kind: Target, count: 4, for: 55s}
  - settle
  - expect: {kind: Target, count: 5}
---
apiVersion: towtank/v1
kind: Scenario
name: a multi-cluster group loses a target without waiting for the ConfigMap
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m}
      - {kind: Target, group: web, id: 10.0.9.1, port: 8080}
      - ../../manifests/service.yaml
  - apply: ../../manifests/binding-multi-cluster.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "kube:*ConfigMap", effect: delay, by: 20s}
  - wait: 2m
  - scale: {name: web, replicas: 2}
  - expect: {kind: Target, where: {state: draining}, count: 1, within: 1s}
---
apiVersion: towtank/v1
kind: Scenario
name: a multi-cluster group takes over upstream's record
steps:
  - apply:
      - {kind: TargetGroup, name: web}
      - {kind: Target, group: web, id: 10.0.9.1, port: 8080}
      - {kind: Target, group: web, id: 10.0.9.2, port: 8080}
      - ../../manifests/service.yaml
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: aws-lbc-targets-web}
      data: {targets: "10.0.9.2:8080,10.0.9.3:8080", note: mine}
  - apply: ../../manifests/binding-multi-cluster.yaml
  - expect: {kind: Target, where: {id: 10.0.9.2, state: draining}, within: 2s}
  - expect: {kind: ConfigMap, name: aws-lbc-targets-web, where: {data: {targets: ""}}, within: 1m}
  - expect: {kind: Target, where: {id: 10.0.9.1, reason: Target.DeregistrationInProgress}, count: 0}
  - expect: {kind: ConfigMap, where: {data: {note: mine}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a multi-cluster group records IPv6 addresses without brackets
steps:
  - apply: [{kind: TargetGroup, name: web, ipAddressType: ipv6}, ../../manifests/service.yaml]
  - patch: {kind: Service, with: {spec: {ipFamilyPolicy: RequireDualStack}}}
  - apply: ../../manifests/binding-multi-cluster.yaml
  - apply: ../../manifests/pods.yaml
  - settle
  - expect:
      kind: ConfigMap
      name: aws-lbc-targets-web
      where: {data: {targets: "2001:db8:0:1::a00:4005:8080,2001:db8:0:2::a00:8005:8080,2001:db8::a00:5:8080"}}
      within: 1m
  - controller: stop
  - scale: {name: web, replicas: 0}
  - controller: start
  - settle
  - expect: {kind: Target, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a multi-cluster group lets go of an address at once, even just after a start
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m}
      - {kind: Target, group: web, id: 10.0.9.1, port: 8080}
      - ../../manifests/service.yaml
  - apply: ../../manifests/binding-multi-cluster.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - controller: stop
  - scale: {name: web, replicas: 0}
  - controller: start
  - wait: 30s
  - apply: {kind: Target, group: web, id: 10.0.0.5, port: 8080}
  - wait: 10m
  - expect: {kind: Target, count: 2}
---
apiVersion: towtank/v1
kind: Scenario
name: a multi-cluster group loses its record if a new process finds it unshared
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m}
      - {kind: Target, group: web, id: 10.0.9.1, port: 8080}
      - ../../manifests/service.yaml
  - apply: ../../manifests/binding-multi-cluster.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "kube:DeleteConfigMap", effect: crashBefore, times: 1}
  - patch: {kind: TargetGroupBinding, with: {spec: {multiClusterTargetGroup: false}}}
  - expect: {kind: ConfigMap, name: aws-lbc-targets-web, count: 0, within: 10s}
---
apiVersion: towtank/v1
kind: Scenario
name: a multi-cluster group loses its record when it is unshared, though the first deletion is forbidden
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m}
      - {kind: Target, group: web, id: 10.0.9.1, port: 8080}
      - ../../manifests/service.yaml
  - apply: ../../manifests/binding-multi-cluster.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "kube:DeleteConfigMap", effect: error, code: Forbidden, times: 1}
  - patch: {kind: TargetGroupBinding, with: {spec: {multiClusterTargetGroup: false}}}
  - expect: {kind: ConfigMap, name: aws-lbc-targets-web, count: 0, within: 10m}
---
apiVersion: towtank/v1
kind: Scenario
name: a multi-cluster group loses a record that lands after it was unshared
steps:
  - apply: [{kind: TargetGroup, name: web}, ../../manifests/service.yaml]
  - apply: ../../manifests/binding-multi-cluster.yaml
  - settle
  - fault: {call: "kube:CreateConfigMap", effect: crashInFlight, by: 25s, times: 1}
  - apply: ../../manifests/pods.yaml
  - wait: 15s
  - patch: {kind: TargetGroupBinding, with: {spec: {multiClusterTargetGroup: false}}}
  - expect: {kind: ConfigMap, name: aws-lbc-targets-web, within: 25s}
  - expect: {kind: ConfigMap, name: aws-lbc-targets-web, count: 0, within: 45s}
---
apiVersion: towtank/v1
kind: Scenario
name: a multi-cluster group keeps a new record from a late deletion of the last
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m}
      - {kind: Target, group: web, id: 10.0.9.1, port: 8080}
      - ../../manifests/service.yaml
  - apply: ../../manifests/binding-multi-cluster.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "kube:DeleteConfigMap", effect: crashInFlight, by: 25s, times: 1}
  - patch: {kind: TargetGroupBinding, with: {spec: {multiClusterTargetGroup: false}}}
  - wait: 8s
  - patch: {kind: TargetGroupBinding, with: {spec: {multiClusterTargetGroup: true}}}
  - wait: 1s
  - expect: {kind: ConfigMap, name: aws-lbc-targets-web, for: 1m}
---
apiVersion: towtank/v1
kind: Scenario
name: a multi-cluster group soon has a record again that a late deletion took
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m}
      - {kind: Target, group: web, id: 10.0.9.1, port: 8080}
      - ../../manifests/service.yaml
  - apply: ../../manifests/binding-multi-cluster.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - fault: {call: "kube:DeleteConfigMap", effect: crashInFlight, by: 25s, times: 1}
  - fault: {call: "kube:DeleteConfigMap", effect: error}
  - patch: {kind: TargetGroupBinding, with: {spec: {multiClusterTargetGroup: false}}}
  - wait: 8s
  - patch: {kind: TargetGroupBinding, with: {spec: {multiClusterTargetGroup: true}}}
  - expect: {kind: ConfigMap, name: aws-lbc-targets-web, for: 10s}
  - expect: {kind: ConfigMap, name: aws-lbc-targets-web, count: 0, within: 15s}
  - expect: {kind: ConfigMap, name: aws-lbc-targets-web, within: 30s}
---
apiVersion: towtank/v1
kind: Scenario
name: a multi-cluster group has its record restored
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m}
      - {kind: Target, group: web, id: 10.0.9.1, port: 8080}
      - ../../manifests/service.yaml
  - apply: ../../manifests/binding-multi-cluster.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - delete: {kind: ConfigMap, name: aws-lbc-targets-web}
  - wait: 4m
  - expect:
      kind: ConfigMap
      name: aws-lbc-targets-web
      where: {data: {targets: "10.0.0.5:8080,10.0.128.5:8080,10.0.64.5:8080"}}
      within: 1m
---
apiVersion: towtank/v1
kind: Scenario
name: a multi-cluster group keeps a target that a second binding wants too
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m}
      - {kind: Target, group: web, id: 10.0.9.1, port: 8080}
      - ../../manifests/service.yaml
  - apply: ../../manifests/binding-multi-cluster.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - apply:
      apiVersion: elbv2.k8s.aws/v1beta1
      kind: TargetGroupBinding
      metadata: {name: twin}
      spec: {serviceRef: {name: web, port: http}, targetGroupName: web, multiClusterTargetGroup: true}
  - settle
  - mark
  - delete: {kind: TargetGroupBinding, name: web}
  - settle
  - expect: {kind: Call, where: {api: elbv2, write: true}, count: 0}
  - delete: {kind: TargetGroupBinding}
  - settle
  - expect: {kind: Target, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: a multi-cluster group can be made of a plain one, and back
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: TargetGroupBinding, with: {spec: {multiClusterTargetGroup: true}}}
  - expect:
      kind: ConfigMap
      name: aws-lbc-targets-web
      where: {data: {targets: "10.0.0.5:8080,10.0.128.5:8080,10.0.64.5:8080"}}
      within: 1m
  - apply: {kind: Target, group: web, id: 10.0.9.1, port: 8080}
  - wait: 10m
  - expect: {kind: Call, where: {api: elbv2, write: true}, count: 0}
  - patch: {kind: TargetGroupBinding, with: {spec: {multiClusterTargetGroup: false}}}
  - settle
  - expect: {kind: Target, count: 3}
  - expect: {kind: ConfigMap, name: aws-lbc-targets-web, count: 0}
