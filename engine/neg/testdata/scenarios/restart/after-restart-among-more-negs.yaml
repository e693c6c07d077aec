apiVersion: towtank/v1
kind: Scenario
name: after a restart among more NEGs than the budget can read, detaches a pod that ended meanwhile at once
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - apply: {kind: ComputeProject, negQuota: 1000}
  - apply:
      kind: Repeat
      count: 120
      items:
        - apiVersion: v1
          kind: Service
          metadata:
            name: idle-%n
            annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"idle-%n"}}}'}
          spec: {selector: {app: idle}, ports: [{port: 80}]}
  - settle
  - controller: stop
  - scale: {name: web, replicas: 2}
  - wait: 1m
  - mark
  - controller: start
  - expect: {kind: Call, where: {operation: DetachNetworkEndpoints}, within: 2s}
