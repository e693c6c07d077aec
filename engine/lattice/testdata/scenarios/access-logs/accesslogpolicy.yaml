apiVersion: towtank/v1
kind: Scenario
name: an AccessLogPolicy subscribes a Gateway's network, and says so
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata: {name: logs, annotations: {application-networking.k8s.aws/tags: team=a}}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, destinationArn: "arn:aws:s3:::access-logs"}
  - settle
  - expect:
      kind: AccessLogPolicy
      where:
        status:
          conditions: [{type: Accepted, status: "True", reason: Accepted}, {type: Programmed, status: "True", reason: Programmed}]
  - expect: {kind: Event, where: {reason: Reconciled}}
  - expect: {kind: Event, where: {type: Warning}, count: 0}
  - expect:
      kind: AccessLogPolicy
      where: {metadata: {annotations: {application-networking.k8s.aws/accessLogSubscriptionResourceName: mesh}}}
  - expect: {kind: AccessLogSubscription, count: 1}
  - expect:
      kind: AccessLogSubscription
      where:
        network: mesh
        tags:
          team: a
          application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0
          application-networking.k8s.aws/AccessLogPolicy: default/logs
---
apiVersion: towtank/v1
kind: Scenario
name: an AccessLogPolicy waits for a route's service, and follows it when it is made anew
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata: {name: logs}
      spec:
        targetRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: web}
        destinationArn: "arn:aws:s3:::access-logs"
  - settle
  - expect: {kind: AccessLogPolicy, where: {status: {conditions: [{type: Accepted, status: "False", reason: TargetNotFound}]}}}
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - delete: {kind: LatticeService}
  - settle
  - expect: {kind: AccessLogSubscription, count: 1}
  - expect: {kind: AccessLogSubscription, where: {service: web-default}}
---
apiVersion: towtank/v1
kind: Scenario
name: an AccessLogPolicy logs a route's last service for as long as that serves
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: [../../manifests/web.yaml, ../../manifests/api.yaml]
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - mark
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata: {name: logs}
      spec:
        targetRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: web}
        destinationArn: "arn:aws:s3:::access-logs"
  - settle
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: web, annotations: {application-networking.k8s.aws/service-name-override: front}}
      spec: {hostnames: [], parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - expect: {kind: AccessLogSubscription, count: 2, within: 10m}
  - expect: {kind: AccessLogSubscription, count: 2, for: 4m}
  - settle
  - expect: {kind: AccessLogSubscription, count: 1}
  - expect: {kind: AccessLogSubscription, where: {service: front}}
---
apiVersion: towtank/v1
kind: Scenario
name: an AccessLogPolicy is quiet at rest, however a log group is spelt
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata: {name: logs}
      spec:
        targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}
        destinationArn: "arn:aws:logs:us-west-2:111122223333:log-group:access"
  - settle
  - mark
  - wait: 20m
  - expect: {kind: Call, where: {write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: an AccessLogPolicy changes a bucket in place
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata: {name: logs}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, destinationArn: "arn:aws:s3:::access-logs"}
  - settle
  - mark
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata: {name: logs}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, destinationArn: "arn:aws:s3:::audit-logs"}
  - settle
  - expect: {kind: Call, where: {operation: CreateAccessLogSubscription}, count: 0}
  - expect: {kind: AccessLogSubscription, count: 1}
  - expect: {kind: AccessLogSubscription, where: {destination: "arn:aws:s3:::audit-logs"}}
---
apiVersion: towtank/v1
kind: Scenario
name: an AccessLogPolicy keeps the old subscription while the new one is refused
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata: {name: logs}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, destinationArn: "arn:aws:s3:::access-logs"}
  - settle
  - mark
  - fault: {call: 'lattice:CreateAccessLogSubscription', effect: error, code: AccessDeniedException}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata: {name: logs}
      spec:
        targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}
        destinationArn: "arn:aws:logs:us-west-2:111122223333:log-group:access"
  - wait: 5m
  - expect: {kind: AccessLogPolicy, where: {status: {conditions: [{type: Accepted, status: "False", reason: Invalid}]}}}
  - expect: {kind: Event, where: {type: Warning, reason: FailedReconcile}, within: 5m}
  - expect: {kind: AccessLogSubscription, count: 1}
  - expect: {kind: AccessLogSubscription, where: {destination: "arn:aws:s3:::access-logs"}}
---
apiVersion: towtank/v1
kind: Scenario
name: an AccessLogPolicy keeps its subscription while its target is missing
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata: {name: logs}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, destinationArn: "arn:aws:s3:::access-logs"}
  - settle
  - mark
  - delete: {kind: Gateway}
  - settle
  - expect: {kind: AccessLogPolicy, where: {status: {conditions: [{type: Accepted, status: "False", reason: TargetNotFound}]}}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - delete: {kind: AccessLogPolicy, name: logs}
  - settle
  - expect: {kind: AccessLogSubscription, count: 0}
  - expect: {kind: AccessLogPolicy, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: an AccessLogPolicy repairs what is changed outside within 5 minutes
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata: {name: logs}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, destinationArn: "arn:aws:s3:::access-logs"}
  - settle
  - mark
  - delete: {kind: AccessLogSubscription}
  - expect: {kind: AccessLogSubscription, within: 5m}
---
apiVersion: towtank/v1
kind: Scenario
name: an AccessLogPolicy waits for another of the same type to go
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata: {name: logs}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, destinationArn: "arn:aws:s3:::access-logs"}
  - settle
  - mark
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata: {name: more}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, destinationArn: "arn:aws:s3:::audit-logs"}
  - settle
  - expect:
      kind: AccessLogPolicy
      name: more
      where: {status: {conditions: [{type: Accepted, status: "False", reason: Conflicted}]}}
  - delete: {kind: AccessLogPolicy, name: logs}
  - settle
  - expect: {kind: AccessLogSubscription, count: 1}
  - expect: {kind: AccessLogSubscription, where: {destination: "arn:aws:s3:::audit-logs"}}
---
apiVersion: towtank/v1
kind: Scenario
name: an AccessLogPolicy leaves another tool's subscription alone
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: AccessLogSubscription, network: mesh, destination: "arn:aws:s3:::access-logs"}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata: {name: logs}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, destinationArn: "arn:aws:s3:::access-logs"}
  - settle
  - expect: {kind: AccessLogPolicy, where: {status: {conditions: [{type: Accepted, status: "False", reason: Conflicted}]}}}
  - delete: {kind: AccessLogPolicy, name: logs}
  - settle
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - expect: {kind: AccessLogPolicy, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: an AccessLogPolicy adopts upstream's subscription with no write
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - controller: stop
  - apply:
      kind: AccessLogSubscription
      network: mesh
      destination: "arn:aws:s3:::access-logs"
      tags:
        application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0
        application-networking.k8s.aws/AccessLogPolicy: default/logs
  - expect:
      kind: AccessLogSubscription
      where: {arn: "arn:aws:vpc-lattice:us-west-2:111122223333:accesslogsubscription/als-00000000000000003"}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata:
        name: logs
        finalizers: [accesslogpolicy.k8s.aws/resources]
        annotations:
          application-networking.k8s.aws/accessLogSubscription: "arn:aws:vpc-lattice:us-west-2:111122223333:accesslogsubscription/als-00000000000000003"
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, destinationArn: "arn:aws:s3:::access-logs"}
  - controller: start
  - settle
  - expect: {kind: AccessLogPolicy, where: {status: {conditions: [{type: Programmed, status: "True", reason: Programmed}]}}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: an AccessLogPolicy finds upstream's subscription by its annotation
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - controller: stop
  - apply:
      kind: AccessLogSubscription
      network: mesh
      destination: "arn:aws:s3:::access-logs"
      tags:
        application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0
        application-networking.k8s.aws/AccessLogPolicy: default/logs
  - expect:
      kind: AccessLogSubscription
      where: {arn: "arn:aws:vpc-lattice:us-west-2:111122223333:accesslogsubscription/als-00000000000000003"}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata:
        name: logs
        finalizers: [accesslogpolicy.k8s.aws/resources]
        annotations:
          application-networking.k8s.aws/accessLogSubscription: "arn:aws:vpc-lattice:us-west-2:111122223333:accesslogsubscription/als-00000000000000003"
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge}, destinationArn: "arn:aws:s3:::access-logs"}
  - delete: {kind: AccessLogPolicy, name: logs}
  - controller: start
  - settle
  - expect: {kind: AccessLogSubscription, count: 0}
  - expect: {kind: AccessLogPolicy, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: an AccessLogPolicy ignores nonsense in its annotations
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata:
        name: logs
        annotations:
          application-networking.k8s.aws/accessLogSubscription: x
          application-networking.k8s.aws/accessLogSubscriptionResourceIds: 'a b'
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, destinationArn: "arn:aws:s3:::access-logs"}
  - settle
  - expect: {kind: AccessLogPolicy, where: {status: {conditions: [{type: Programmed, status: "True", reason: Programmed}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: an AccessLogPolicy waits for a creation that is late before it goes
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - settle
  - fault: {call: 'lattice:CreateAccessLogSubscription', effect: delay, by: 25s, times: 1}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata: {name: logs}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, destinationArn: "arn:aws:s3:::access-logs"}
  - wait: 3s
  - controller: crash
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata: {name: logs}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge}, destinationArn: "arn:aws:s3:::access-logs"}
  - delete: {kind: AccessLogPolicy, name: logs}
  - wait: 2m
  - expect: {kind: AccessLogSubscription, count: 0}
  - expect: {kind: AccessLogPolicy, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: an AccessLogPolicy is not valid for a Service, or for a queue
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata: {name: a}
      spec: {targetRef: {group: "", kind: Service, name: web}, destinationArn: "arn:aws:s3:::access-logs"}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata: {name: b}
      spec:
        targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}
        destinationArn: "arn:aws:sqs:us-west-2:111122223333:logs"
  - settle
  - expect: {kind: AccessLogPolicy, name: a, where: {status: {conditions: [{type: Accepted, status: "False", reason: Invalid}]}}}
  - expect: {kind: AccessLogPolicy, name: b, where: {status: {conditions: [{type: Accepted, status: "False", reason: Invalid}]}}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: an AccessLogPolicy changes nothing in a dry run
settings: {dry-run: true}
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: AccessLogPolicy
      metadata: {name: logs}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, destinationArn: "arn:aws:s3:::access-logs"}
  - wait: 10m
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
