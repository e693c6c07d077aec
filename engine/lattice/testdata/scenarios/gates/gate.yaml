apiVersion: towtank/v1
kind: Scenario
name: "L19: a gate is Initial, and opens within 2 s of health"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - apply: ../../manifests/web.yaml
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "False", reason: Initial}]}}
      count: 2
      within: 10s
  - expect: {kind: LatticeTarget, where: {state: HEALTHY}, count: 2, within: 5m}
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "True", reason: Healthy}]}}
      count: 2
      within: 2500ms
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: a gate is shut while its target is unhealthy"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - apply: {kind: App, name: web, labels: {app: web}, healthy: false}
  - apply: ../../manifests/web.yaml
  - expect:
      kind: Pod
      where:
        status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "False", reason: Unhealthy}]}
      count: 2
      within: 3m
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "True"}]}}
      count: 0
      for: 5m
  - patch: {kind: App, with: {healthy: true}}
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "True", reason: Healthy}]}}
      count: 2
      within: 4m
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: a gate opens if checks are off"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: TargetGroupPolicy
      metadata: {name: web}
      spec: {targetRef: {group: '', kind: Service, name: web}, healthCheck: {enabled: false}}
  - settle
  - apply: ../../manifests/web.yaml
  - expect:
      kind: Pod
      where:
        status:
          conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "True", reason: HealthCheckUnavailable}]
      count: 2
      within: 20s
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: a gate is shut while its target is not registered"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - fault: {call: "lattice:RegisterTargets", effect: error, code: AccessDeniedException}
  - apply: ../../manifests/web.yaml
  - expect:
      kind: Pod
      where:
        status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "False", reason: TargetNotFound}]}
      count: 2
      within: 1m
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "True"}]}}
      count: 0
      for: 3m
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: a gate opens although another pod's target does not fit the quota"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - apply: {kind: Quota, name: lattice-targets, limit: 2}
  - apply: ../../manifests/web.yaml
  - expect: {kind: LatticeTarget, count: 2, within: 10s}
  - scale: {name: web, replicas: 3}
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "True"}]}}
      count: 2
      within: 5m
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: a gate opens although another pod's target cannot be registered"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - apply: ../../manifests/web.yaml
  - expect: {kind: LatticeTarget, count: 2, within: 10s}
  - fault: {call: "lattice:RegisterTargets", effect: error, code: AccessDeniedException}
  - scale: {name: web, replicas: 3}
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "True"}]}}
      count: 2
      within: 6m
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: a gate is shut while no service uses its group, and opens once one does"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceExport
      metadata: {name: web, annotations: {application-networking.k8s.aws/federation: amazon-vpc-lattice}}
      spec: {exportedPorts: []}
  - settle
  - apply: ../../manifests/web.yaml
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "False", reason: Unused}]}}
      count: 2
      within: 1m
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceImport
      metadata: {name: web, annotations: {}}
      spec: {type: ClusterSetIP, ports: [{port: 80}]}
  - apply: ../../manifests/route-to-import.yaml
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "True", reason: Healthy}]}}
      count: 2
      within: 5m
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: a gate stays open"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - apply: ../../manifests/web.yaml
  - settle
  - apply: {kind: App, name: web, labels: {app: web}, healthy: false}
  - expect: {kind: LatticeTarget, where: {state: UNHEALTHY}, within: 3m}
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "True"}]}}
      count: 2
      for: 6m
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: a gate waits for both of two routes"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: admin}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 90}]}]}
  - settle
  - fault: {call: "lattice:RegisterTargets", effect: delay, by: 25s, times: 1}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app: web}}, spec: {containers: [{name: c, image: c}]}}
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "True"}]}}
      count: 1
      within: 5m
  - expect: {kind: LatticeTarget, where: {state: HEALTHY}, count: 2}
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: a gate does not wait for an export that nobody uses"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceExport
      metadata: {name: web, annotations: {application-networking.k8s.aws/federation: amazon-vpc-lattice}}
      spec: {exportedPorts: []}
  - settle
  - apply: ../../manifests/web.yaml
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "True"}]}}
      count: 2
      within: 5m
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: a gate is not released by a route that turns away for a moment"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - apply: {kind: App, name: web, labels: {app: web}, healthy: false}
  - apply: ../../manifests/web.yaml
  - settle
  - apply: ../../manifests/route-to-api.yaml
  - wait: 50s
  - apply: ../../manifests/route-to-web.yaml
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "True"}]}}
      count: 0
      for: 10m
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: a gate is released when its route has been gone for a minute"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - apply: {kind: App, name: web, labels: {app: web}, healthy: false}
  - apply: ../../manifests/web.yaml
  - wait: 2s
  - delete: {kind: HTTPRoute}
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "True"}]}}
      count: 0
      for: 55s
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "True"}]}}
      count: 2
      within: 40s
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: a gate is released when its route turns to another Service"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - apply: {kind: App, name: web, labels: {app: web}, healthy: false}
  - apply: ../../manifests/web.yaml
  - settle
  - apply: ../../manifests/route-to-api.yaml
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "True"}]}}
      count: 2
      within: 5m
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: a gate is not released while another route leads to the pod"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - apply:
      apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: second}
      spec: {parentRefs: [{name: mesh}], rules: [{backendRefs: [{name: web, port: 80}]}]}
  - apply: {kind: App, name: web, labels: {app: web}, healthy: false}
  - apply: ../../manifests/web.yaml
  - settle
  - delete: {kind: HTTPRoute, name: web}
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "True"}]}}
      count: 0
      for: 10m
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: a gate is not released by a restart with Lattice out of reach"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - apply: {kind: App, name: web, labels: {app: web}, healthy: false}
  - apply: ../../manifests/web.yaml
  - settle
  - fault: {call: "lattice:*", effect: error}
  - controller: crash
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "True"}]}}
      count: 0
      for: 10m
---
apiVersion: towtank/v1
kind: Scenario
name: "L19: a gate makes a rollout drop no request"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: ../../manifests/namespace-with-gates.yaml
  - apply: ../../manifests/route-to-web.yaml
  - settle
  - apply: ../../manifests/web.yaml
  - settle
  - mark
  - rollout: {name: web}
  - settle
  - expect: {kind: Outage, count: 0}
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: application-networking.k8s.aws/pod-readiness-gate, status: "True"}]}}
      count: 2
      within: 1s
