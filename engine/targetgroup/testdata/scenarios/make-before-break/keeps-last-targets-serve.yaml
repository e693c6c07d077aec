apiVersion: towtank/v1
kind: Scenario
name: make before break keeps the last targets that serve until a replacement is healthy, and then reports success
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - apply: ../../manifests/pods-green.yaml
  - settle
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: AwaitingReplacement}]}}
      within: 10s
  - expect: {kind: Target, labels: {app: web}, where: {state: healthy}, count: 3}
  - expect: {kind: Target, labels: {app: green}, where: {state: healthy}, within: 1m}
  - expect: {kind: Target, labels: {app: web}, where: {state: draining}, count: 3, within: 6s}
  - expect: {kind: TargetGroupBinding, where: {status: {conditions: [{type: Ready, status: "True"}]}}, within: 1s}
  - settle
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break keeps the last targets that serve when the Service is applied some seconds before its Deployment
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - wait: 8s
  - apply: ../../manifests/pods-green.yaml
  - settle
  - expect: {kind: Target, labels: {app: web}, where: {state: healthy}, count: 0}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break keeps the last targets that serve for no longer than the timeout
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - apply: {kind: App, name: green, labels: {app: green}, healthy: false}
  - apply: ../../manifests/pods-green.yaml
  - settle
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - expect: {kind: Target, labels: {app: web}, where: {state: healthy}, count: 3, for: 14m55s}
  - expect: {kind: Target, labels: {app: web}, where: {state: draining}, count: 3, within: 10s}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break keeps the last targets that serve for as long as the flag says
settings: {replacement-timeout: 2m}
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - apply: {kind: App, name: green, labels: {app: green}, healthy: false}
  - apply: ../../manifests/pods-green.yaml
  - settle
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - expect: {kind: Target, labels: {app: web}, where: {state: healthy}, count: 3, for: 115s}
  - expect: {kind: Target, labels: {app: web}, where: {state: draining}, count: 3, within: 10s}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break keeps the last targets that serve across a restart
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - apply: {kind: App, name: green, labels: {app: green}, healthy: false}
  - apply: ../../manifests/pods-green.yaml
  - settle
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - wait: 1m
  - controller: crash
  - expect: {kind: Target, labels: {app: web}, where: {state: healthy}, count: 3, for: 10m}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break keeps the last targets that serve while the only replacement terminates, to be made again
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - apply: {kind: App, name: green, labels: {app: green}, healthy: false}
  - apply: ../../manifests/pods-green.yaml
  - settle
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - patch: {kind: Deployment, name: green, with: {spec: {strategy: {type: Recreate, rollingUpdate: null}}}}
  - apply: {kind: App, name: green, shutdown: 20s}
  - wait: 1m
  - rollout: {name: green}
  - expect: {kind: Target, labels: {app: web}, where: {state: healthy}, count: 3, for: 2m}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break keeps the last targets that serve across a restart, on their nodes' network
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - patch:
      kind: Deployment
      name: web
      with: {spec: {strategy: {type: Recreate, rollingUpdate: null}, template: {spec: {hostNetwork: true}}}}
  - settle
  - mark
  - apply: {kind: App, name: green, labels: {app: green}, healthy: false}
  - apply: ../../manifests/pods-green.yaml
  - settle
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - wait: 1m
  - controller: crash
  - wait: 5m
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break keeps the last targets that serve when a lagging read shows the replacements as they were before they were taken out
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - apply: ../../manifests/pods-green.yaml
  - settle
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - expect: {kind: Target, labels: {app: web}, where: {state: draining}, count: 3, within: 2m}
  - wait: 5s
  - fault: {reads: elbv2, effect: stale, lag: 13s, for: 30s}
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: web}}}}
  - expect: {kind: Target, labels: {app: green}, where: {state: healthy}, for: 9s}
  - settle
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break keeps the last targets that serve while reads fail
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - apply: ../../manifests/pods-green.yaml
  - settle
  - fault: {call: "elbv2:DescribeTargetHealth", effect: error, for: 3m}
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - expect: {kind: Target, labels: {app: web}, where: {state: healthy}, count: 3, for: 3m}
  - settle
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break keeps the last targets that serve though they have yet to pass their first checks
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, registrationDelay: 4m}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - apply: ../../manifests/pods-green.yaml
  - wait: 2m
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - expect: {kind: Target, labels: {app: web}, where: {state: healthy}, count: 3, within: 3m}
  - settle
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break keeps the last targets that serve when the binding is given another Service
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - apply: ../../manifests/pods-green.yaml
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: green}
      spec: {selector: {app: green}, ports: [{port: 80, targetPort: 8080}]}
  - settle
  - patch: {kind: TargetGroupBinding, name: web, with: {spec: {serviceRef: {name: green}}}}
  - settle
  - expect: {kind: Target, labels: {app: web}, where: {state: healthy}, count: 0}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break keeps the last targets that serve when the target port changes
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: nlb, propagationDelay: 0s}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: TargetGroupBinding, name: web, with: {spec: {serviceRef: {port: 81}}}}
  - settle
  - expect: {kind: Target, where: {port: 9090, state: healthy}, count: 3}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break keeps the last targets that serve when every node is tainted, until a new node is healthy
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, type: instance}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - patch: {kind: Node, with: {spec: {taints: [{key: karpenter.sh/disrupted, effect: NoSchedule}]}}}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: AwaitingReplacement}]}}
      within: 10s
  - expect: {kind: Target, where: {state: healthy}, for: 10m}
  - apply: {kind: NodeGroup, name: fresh, count: 1}
  - settle
  - expect: {kind: Target, count: 1}
  - expect: {kind: Outage, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break keeps the last targets that serve when Endpoints are read, and deleted
settings: {enable-endpoint-slices: false}
steps:
  - apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m}, ../../manifests/service.yaml, ../../manifests/binding.yaml]
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - delete: {kind: Endpoints, name: web}
  - settle
  - expect: {kind: Call, where: {operation: DeregisterTargets}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: make before break keeps the last targets that serve but gives up half of them if the replacements have no room
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, maxTargets: 3}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply: ../../manifests/pods.yaml
  - settle
  - mark
  - apply: ../../manifests/pods-green.yaml
  - settle
  - patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}
  - expect: {kind: Target, labels: {app: web}, where: {state: draining}, count: 1, within: 10s}
  - settle
  - expect: {kind: Target, labels: {app: web}, where: {state: healthy}, count: 0}
  - expect: {kind: Outage, count: 0}
