apiVersion: towtank/v1
kind: Scenario
name: NEGs that are empty are reported though the process that emptied them never said so
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - fault: {call: "kube:PatchServiceStatus", effect: error, for: 2m}
  - scale: {name: web, replicas: 0}
  - wait: 1m
  - controller: stop
  - wait: 10m
  - controller: start
  - expect: {kind: Service, name: web, where: {status: {conditions: [{reason: NoTargets}]}}, within: 10s}
---
apiVersion: towtank/v1
kind: Scenario
name: NEGs that are empty are reported while the quota keeps failing the creation of another zone's
settings: {controllers: neg}
steps:
  - apply: [../../manifests/web.yaml, {kind: ComputeProject, negQuota: 2}]
  - apply: ../../manifests/service-web.yaml
  - settle
  - apply: {kind: ComputeProject, operationTime: 1m}
  - mark
  - expect: {kind: Call, where: {operation: Insert}, within: 3m}
  - apply: {kind: ComputeProject, operationTime: 1s}
  - scale: {name: web, replicas: 0}
  - expect: {kind: Service, name: web, where: {status: {conditions: [{reason: NoTargets}]}}, within: 20s}
---
apiVersion: towtank/v1
kind: Scenario
name: NEGs that are empty are reported once their operations can be listed
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - fault: {call: "kube:PatchServiceStatus", effect: error, for: 2m}
  - scale: {name: web, replicas: 0}
  - wait: 1m
  - fault: {call: "compute:ListOperations", effect: error, for: 3m}
  - controller: crash
  - expect: {kind: Service, name: web, where: {status: {conditions: [{reason: NoTargets}]}}, within: 5m}
---
apiVersion: towtank/v1
kind: Scenario
name: NEGs that are empty are not reported after a restart if they have never had an endpoint
settings: {controllers: neg}
steps:
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - controller: crash
  - expect: {kind: Call, where: {write: true}, count: 0, for: 10m}
---
apiVersion: towtank/v1
kind: Scenario
name: NEGs that are empty are not reported after a restart if only earlier NEGs of their name have
settings: {controllers: neg}
steps:
  - apply: ../../manifests/web.yaml
  - apply: ../../manifests/service-web.yaml
  - settle
  - mark
  - delete: {kind: Service, name: web}
  - settle
  - apply: ../../manifests/service-web-no-selector.yaml
  - settle
  - mark
  - controller: crash
  - expect: {kind: Call, where: {write: true}, count: 0, for: 10m}
