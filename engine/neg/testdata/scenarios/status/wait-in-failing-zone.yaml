apiVersion: towtank/v1
kind: Scenario
name: a Service stops reporting AwaitingReplacement once its zone fails, and reports the failure
steps:
  - apply:
      - apiVersion: v1
        kind: Service
        metadata:
          name: shop
          annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"shop"}}}'}
          namespace: default
        spec: {selector: {app: shop}, ports: [{port: 80, targetPort: 8080}]}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: shop, namespace: default}
        spec:
          replicas: 3
          selector: {matchLabels: {app: shop}}
          template:
            metadata: {labels: {app: shop}}
            spec:
              containers:
                - name: main
                  image: example.com/shop:1
                  readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
                  lifecycle: {preStop: {sleep: {seconds: 25}}}
  - settle
  - patch: {kind: Node, with: {status: {conditions: [{type: Ready, status: Unknown}]}}}
  - wait: 4m
  - apply: [{kind: ComputeZone, name: us-west1-c, failing: calls}]
  - wait: 20m
  - expect: {kind: Service, name: shop, where: {status: {conditions: [{reason: AwaitingReplacement}]}}, count: 0}
  - expect: {kind: Event, where: {type: Warning, reason: DetachFailed}}
