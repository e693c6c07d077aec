apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate is given to no pod that does not list it"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - rollout: {name: web}
  - settle
  - expect: {kind: Call, where: {operation: PatchPodStatus}, count: 0}
  - expect: {kind: Pod, where: {spec: {readinessGates: []}}, count: 3}
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate gets a pod attached that is not ready"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply: [{kind: App, name: web, labels: {app: web}, ready: false, healthy: false}, ../../manifests/gated.yaml]
  - expect: {kind: NetworkEndpoint, where: {neg: web}, count: 3, within: 20s}
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegNotReady}]}}
      count: 3
      within: 5s
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate opens within 2 s of health"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply: ../../manifests/gated.yaml
  - expect: {kind: NetworkEndpoint, where: {health: HEALTHY}, count: 3, within: 1m}
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegReady}]}}
      count: 3
      within: 2s
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate opens when any of the pod's NEGs finds it healthy"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - patch:
      kind: Service
      name: web
      with:
        metadata:
          annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"},"443":{"name":"tls"}}}'}
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - settle
  - apply: ../../manifests/gated.yaml
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegReady}]}}
      count: 3
      within: 50s
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate is not opened by a port that nothing checks while another finds the pod unhealthy"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - patch:
      kind: Service
      name: web
      with:
        metadata:
          annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"},"443":{"name":"tls"}}}'}
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - settle
  - apply: [{kind: App, name: web, labels: {app: web}, healthy: false}, ../../manifests/gated.yaml]
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, status: 'True'}]}}
      count: 0
      for: 9m
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate is not opened by a Service that nothing checks while another finds the pod unhealthy"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: twin, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{}}}'}}
      spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: app}, {name: https, port: 443, targetPort: 8443}]}
  - settle
  - apply: [{kind: App, name: web, labels: {app: web}, healthy: false}, ../../manifests/gated.yaml]
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, status: 'True'}]}}
      count: 0
      for: 9m
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate nor if backend services cannot be listed"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: twin, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{}}}'}}
      spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: app}, {name: https, port: 443, targetPort: 8443}]}
  - settle
  - fault: {call: "compute:ListBackendServices", effect: error, code: forbidden}
  - apply: [{kind: App, name: web, labels: {app: web}, healthy: false}, ../../manifests/gated.yaml]
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, status: 'True'}]}}
      count: 0
      for: 9m
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate is not opened by such a Service while GKE serves another"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: gke, annotations: {cloud.google.com/neg: '{"ingress":true}', cloud.google.com/neg-status: '{}'}}
      spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: app}, {name: https, port: 443, targetPort: 8443}]}
  - apply: ../../manifests/gated.yaml
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, status: 'True'}]}}
      count: 0
      for: 9m
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate is opened by it if the checked Service does not lead to the pod"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: twin, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{}}}'}}
      spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: app}, {name: https, port: 443, targetPort: 8443}]}
  - patch: {kind: Service, name: web, with: {spec: {ports: [{name: http, port: 80, targetPort: absent}]}}}
  - settle
  - apply: ../../manifests/gated.yaml
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegWithoutHealthCheck}]}}
      count: 3
      within: 85s
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate waits for a first check that takes minutes"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web], firstCheck: 4m}
  - apply: ../../manifests/gated.yaml
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, status: 'True'}]}}
      count: 0
      for: 4m
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegReady}]}}
      count: 3
      within: 25s
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate opens after a minute with no health if backend services cannot be listed"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - fault: {call: "compute:ListBackendServices", effect: error, code: forbidden}
  - apply: ../../manifests/gated.yaml
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, status: 'True'}]}}
      count: 0
      for: 1m
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegWithoutHealthCheck}]}}
      count: 3
      within: 25s
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate is reported when it cannot be written"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - fault: {call: "kube:PatchPodStatus", effect: error, code: Forbidden}
  - apply: ../../manifests/gated.yaml
  - expect: {kind: Event, where: {type: Warning, object: Service/web, reason: SyncNetworkEndpointGroupFailed}, within: 1m}
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate stays open"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply: ../../manifests/gated.yaml
  - settle
  - apply: {kind: App, name: web, labels: {app: web}, healthy: false}
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegReady}]}}
      count: 3
      for: 10m
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate opens after a minute where Envoy checks"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web], checks: envoy}
  - apply: ../../manifests/gated.yaml
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, status: 'True'}]}}
      count: 0
      for: 1m
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegWithoutHealthCheck}]}}
      count: 3
      within: 25s
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate opens after a minute where nothing checks"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: ../../manifests/gated.yaml
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegWithoutHealthCheck}]}}
      count: 3
      within: 85s
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate opens 10 minutes after the pod's creation"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply: [{kind: App, name: web, labels: {app: web}, healthy: false}, ../../manifests/gated.yaml]
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, status: 'True'}]}}
      count: 0
      for: 10m
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegTimeout}]}}
      count: 3
      within: 3s
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate does so too while Compute is down"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - fault: {call: "compute:*", effect: error, code: backendError}
  - apply: ../../manifests/gated.yaml
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, status: 'True'}]}}
      count: 0
      for: 10m
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegTimeout}]}}
      count: 3
      within: 3s
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate opens for a pod in no NEG"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/gated.yaml
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegReady}]}}
      count: 3
      within: 15s
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate opens when the pod's NEGs are no longer wanted"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply: [{kind: App, name: web, labels: {app: web}, healthy: false}, ../../manifests/gated.yaml]
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegNotReady}]}}
      count: 3
      within: 20s
  - wait: 10s
  - patch: {kind: Service, name: web, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: null}}}}
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegReady}]}}
      count: 3
      within: 1s
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate does not open because the cache lacks the Service"
settings: {controllers: neg}
steps:
  - wait: 1s
  - fault: {watch: Service, effect: stale, for: 5m}
  - apply: ../../manifests/service-web.yaml
  - apply: ../../manifests/gated.yaml
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, status: 'True'}]}}
      count: 0
      for: 4m
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate is left to GKE for a Service of its own"
settings: {controllers: neg}
steps:
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: web, annotations: {cloud.google.com/neg: '{"ingress":true}'}}
      spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: app}, {name: https, port: 443, targetPort: 8443}]}
  - apply: ../../manifests/gated.yaml
  - expect: {kind: Call, where: {write: true}, count: 0, for: 15m}
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate goes on after a restart"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web], firstCheck: 30s}
  - apply: ../../manifests/gated.yaml
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegNotReady}]}}
      count: 3
      within: 20s
  - controller: crash
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegReady}]}}
      count: 3
      within: 1m
---
apiVersion: towtank/v1
kind: Scenario
name: "N21: the readiness gate keeps a rollout from dropping requests"
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: BackendService, name: edge, negs: [web]}
  - apply: ../../manifests/gated.yaml
  - settle
  - mark
  - rollout: {name: web}
  - settle
  - expect:
      kind: Pod
      where: {status: {conditions: [{type: cloud.google.com/load-balancer-neg-ready, reason: LoadBalancerNegReady}]}}
      count: 3
  - expect: {kind: Outage, count: 0}
