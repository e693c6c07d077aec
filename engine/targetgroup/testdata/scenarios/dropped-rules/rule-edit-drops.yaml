apiVersion: towtank/v1
kind: Scenario
name: a rule that an edit drops outlives the targets on its port if the Service changes first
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
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 3m
  - mark
  - patch: {kind: Service, with: {spec: {ports: [{name: http, port: 80, targetPort: 9090}]}}}
  - patch:
      kind: TargetGroupBinding
      name: web
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 9090}]}]
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 2, for: 1m}
  - wait: 10m
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0}
  - expect: {kind: Outage, where: {cause: blocked}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule that an edit drops outlives the targets on its port if the binding changes a moment sooner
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
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 3m
  - mark
  - patch:
      kind: TargetGroupBinding
      name: web
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 9090}]}]
  - wait: 2s
  - patch: {kind: Service, with: {spec: {ports: [{name: http, port: 80, targetPort: 9090}]}}}
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 2, for: 1m}
  - wait: 10m
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0}
  - expect: {kind: Outage, where: {cause: blocked}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule that an edit drops outlives the targets on its port across a restart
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
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 3m
  - mark
  - patch: {kind: Service, with: {spec: {ports: [{name: http, port: 80, targetPort: 9090}]}}}
  - patch:
      kind: TargetGroupBinding
      name: web
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 9090}]}]
  - wait: 10s
  - controller: crash
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 2, for: 1m}
  - wait: 10m
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0}
  - expect: {kind: Outage, where: {cause: blocked}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule that an edit drops outlives the targets on its port if the process dies before it has seen either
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
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 3m
  - mark
  - fault: {watch: '*', effect: stale, for: 2s}
  - patch: {kind: Service, with: {spec: {ports: [{name: http, port: 80, targetPort: 9090}]}}}
  - patch:
      kind: TargetGroupBinding
      name: web
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 9090}]}]
  - controller: crash
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 2, for: 1m}
  - wait: 10m
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0}
  - expect: {kind: Outage, where: {cause: blocked}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule that an edit drops outlives the targets on its port while a new process cannot read the targets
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
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 3m
  - mark
  - patch: {kind: Service, with: {spec: {ports: [{name: http, port: 80, targetPort: 9090}]}}}
  - patch:
      kind: TargetGroupBinding
      name: web
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 9090}]}]
  - wait: 10s
  - fault: {call: "elbv2:DescribeTargetHealth", effect: error, for: 1m}
  - controller: crash
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 2, for: 1m}
  - wait: 10m
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0}
  - expect: {kind: Outage, where: {cause: blocked}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule that an edit drops outlives the targets on its port if the binding is then deleted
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
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 3m
  - mark
  - patch: {kind: Service, with: {spec: {ports: [{name: http, port: 80, targetPort: 9090}]}}}
  - patch:
      kind: TargetGroupBinding
      name: web
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 9090}]}]
  - wait: 10s
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 2, for: 1m}
  - wait: 10m
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0}
  - expect: {kind: Outage, where: {cause: blocked}, count: 0}
---
# The scenarios "along with its source" look at the rules, not at outages: the simulated balancer sends
# from the present spec's sources, which no spec has admitted to the old port.
apiVersion: towtank/v1
kind: Scenario
name: a rule that an edit drops along with its source outlives the targets on its port in one process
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
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 3m
  - mark
  - patch: {kind: Service, with: {spec: {ports: [{name: http, port: 80, targetPort: 9090}]}}}
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 192.168.0.0/16}}], ports: [{port: 9090}]}]}}}
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 2, for: 2m}
  - wait: 15m
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule that an edit drops along with its source outlives the targets on its port across a restart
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
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 3m
  - mark
  - patch: {kind: Service, with: {spec: {ports: [{name: http, port: 80, targetPort: 9090}]}}}
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 192.168.0.0/16}}], ports: [{port: 9090}]}]}}}
  - wait: 10s
  - controller: crash
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 2, for: 2m}
  - wait: 15m
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule that an edit drops along with its source outlives the targets on its port if no process saw the edit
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
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 3m
  - mark
  - fault: {watch: '*', effect: stale, for: 2s}
  - patch: {kind: Service, with: {spec: {ports: [{name: http, port: 80, targetPort: 9090}]}}}
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 192.168.0.0/16}}], ports: [{port: 9090}]}]}}}
  - controller: crash
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 2, for: 2m}
  - wait: 15m
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule that an edit drops along with its source outlives the targets on its port while a new process cannot read the targets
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
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 3m
  - mark
  - patch: {kind: Service, with: {spec: {ports: [{name: http, port: 80, targetPort: 9090}]}}}
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 192.168.0.0/16}}], ports: [{port: 9090}]}]}}}
  - wait: 10s
  - fault: {call: "elbv2:DescribeTargetHealth", effect: error, for: 1m}
  - controller: crash
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 2, for: 2m}
  - wait: 15m
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule that an edit drops along with its source outlives the targets on its port if the binding is deleted between two restarts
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
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 3m
  - mark
  - patch: {kind: Service, with: {spec: {ports: [{name: http, port: 80, targetPort: 9090}]}}}
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 192.168.0.0/16}}], ports: [{port: 9090}]}]}}}
  - wait: 10s
  - controller: crash
  - wait: 30s
  - delete: {kind: TargetGroupBinding}
  - expect: {kind: TargetGroupBinding, count: 0, within: 30s}
  - controller: crash
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 2, for: 2m}
  - wait: 15m
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule that an edit drops along with its source outlives the targets on its port if the new spec names a port that the old targets do not serve on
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
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 3m
  - mark
  - patch: {kind: Service, with: {spec: {ports: [{name: http, port: 80, targetPort: 9090}]}}}
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 192.168.0.0/16}}], ports: [{port: 9090}, {port: admin}]}]}}}
  - wait: 10s
  - controller: crash
  - wait: 30s
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 192.168.0.0/16}}], ports: [{port: 9090}]}]}}}
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 2, for: 2m}
  - wait: 15m
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule that an edit drops along with its source stays across a restart if it is for another port of the old targets, such as that of their health checks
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
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 3m
  - mark
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}, {port: 8081}]}]}}}
  - settle
  - patch: {kind: Service, with: {spec: {ports: [{name: http, port: 80, targetPort: 9090}]}}}
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 192.168.0.0/16}}], ports: [{port: 9090}]}]}}}
  - wait: 10s
  - controller: crash
  - expect: {kind: SecurityGroupRule, where: {source: 10.0.0.0/16}, count: 2, for: 2m}
  - settle
  - expect: {kind: SecurityGroupRule, where: {}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule that an edit drops along with its source does not hold back the rules of other sources and ports after a restart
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
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 3m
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
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 172.16.0.0/16}}], ports: [{port: 7070}]}]}}}
  - settle
  - patch: {kind: Service, with: {spec: {ports: [{name: http, port: 80, targetPort: 9090}]}}}
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 192.168.0.0/16}}], ports: [{port: 9090}]}]}}}
  - wait: 10s
  - controller: crash
  - wait: 30s
  - patch:
      kind: TargetGroupBinding
      name: admin
      with: {spec: {networking: {ingress: [{from: [{ipBlock: {cidr: 192.168.0.0/16}}], ports: [{port: 7070}]}]}}}
  - expect: {kind: SecurityGroupRule, where: {source: 172.16.0.0/16}, count: 0, within: 5s}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule that an edit drops goes within seconds if the targets stay as they are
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
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 3m
  - mark
  - patch:
      kind: TargetGroupBinding
      name: web
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 9090}]}]
  - expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0, within: 5s}
---
apiVersion: towtank/v1
kind: Scenario
name: a rule that an edit drops goes within seconds if it is one source of two, even during a rollout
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
      with:
        spec:
          networking:
            ingress: [{from: [{securityGroup: {groupID: sg-lb}}, {ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 8080}]}]
  - apply: ../../manifests/pods.yaml
  - settle
  - wait: 3m
  - mark
  - rollout: {name: web}
  - wait: 1m
  - patch:
      kind: TargetGroupBinding
      name: web
      with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: 8080}]}]}}}
  - expect: {kind: SecurityGroupRule, where: {source: 10.0.0.0/16}, count: 0, within: 1s}
