apiVersion: towtank/v1
kind: Scenario
name: "N12: a Service's NEGs wait out the fixed delay after a failed update"
settings: {reconcile-requeue-delay-seconds: 30}
steps:
  - controller: stop
  - apply: ../../manifests/service-web-no-selector.yaml
  - fault: {call: "kube:PatchService", effect: error}
  - controller: start
  - wait: 5s
  - heal
  - expect: {kind: Service, name: web, where: {metadata: {finalizers: []}}, for: 20s}
  - expect: {kind: Service, name: web, where: {metadata: {finalizers: [solutions.cloud.google.com/hybrid-neg]}}, within: 15s}
