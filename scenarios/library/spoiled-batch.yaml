# RegisterTargets takes all of a batch or none. The controller halves a refused
# batch until the culprit stands alone, registers the rest, and names the
# culprit in the binding's status.
apiVersion: towtank/v1
kind: Scenario
name: spoiled-batch
description: A stopped instance and a Node with no providerID hold up no other target.
steps:
  - apply:
      - {kind: NodeGroup, name: pool, count: 6}
      - {kind: TargetGroup, name: web, type: instance}
      - apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec:
          type: NodePort
          selector: {app: web}
          ports: [{port: 80, targetPort: 8080}]
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 3
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers:
                - name: server
                  image: example.com/server:1
                  readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
                  lifecycle: {preStop: {sleep: {seconds: 25}}}
      - apiVersion: v1
        kind: Node
        metadata: {name: nameless}
        status: {conditions: [{type: Ready, status: "True"}]}
  - settle

  # For 50s the stopped machine's Node still says Ready.
  - patch: {kind: Instance, name: pool-5, with: {state: stopped}}
  - apply:
      - apiVersion: elbv2.k8s.aws/v1beta1
        kind: TargetGroupBinding
        metadata: {name: web}
        spec:
          targetGroupName: web
          serviceRef: {name: web, port: 80}
  - expect: {kind: Target, count: 5, within: 5s}
  - expect: {kind: Target, where: {id: pool-5}, count: 0}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: TargetsRefused}]}}
      within: 2s

  - patch: {kind: Instance, name: pool-5, with: {state: running}}
  - settle
  - expect: {kind: Target, where: {state: healthy}, count: 6}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: NoProviderID}]}}

  - delete: {kind: Node, name: nameless}
  - settle
  - expect: {kind: TargetGroupBinding, where: {status: {conditions: [{type: Ready, status: "True"}]}}}
