apiVersion: towtank/v1
kind: Scenario
name: "T23: QUIC targets have their pods' server ids"
steps:
  - apply:
      - {kind: TargetGroup, name: web, deregistrationDelay: 1m, balancer: nlb, protocol: QUIC}
      - ../../manifests/service.yaml
      - ../../manifests/binding.yaml
  - settle
  - apply:
      apiVersion: v1
      kind: Pod
      metadata:
        name: a
        labels: {app: web}
        annotations: {service.beta.kubernetes.io/aws-load-balancer-quic-enabled-containers: c}
      spec:
        containers:
          - name: c
            image: c
            ports: [{name: app, containerPort: 8080}]
            env: [{name: AWS_LBC_QUIC_SERVER_ID, value: AAECAwQFBv8=}]
  - apply:
      apiVersion: v1
      kind: Pod
      metadata:
        name: b
        labels: {app: web}
        annotations: {service.beta.kubernetes.io/aws-load-balancer-quic-enabled-containers: c}
      spec:
        containers:
          - {name: c, image: c, ports: [{name: app, containerPort: 8080}], env: [{name: AWS_LBC_QUIC_SERVER_ID, value: nonsense}]}
  - settle
  - expect: {kind: Target, where: {pod: a, serverID: "0x00010203040506ff", state: healthy}}
  - expect: {kind: Target, count: 1}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: NoServerID}]}}
      within: 5s
  - controller: stop
  - delete: {kind: Pod}
  - controller: start
  - settle
  - expect: {kind: Target, count: 0}
  - expect:
      kind: TargetGroupBinding
      where: {status: {conditions: [{type: Ready, status: "False", reason: NoTargets}]}}
      within: 5s
---
apiVersion: towtank/v1
kind: Scenario
name: "T23: QUIC targets are recorded with them"
steps:
  - apply: [{kind: TargetGroup, name: web, balancer: nlb, protocol: TCP_QUIC}, ../../manifests/service.yaml]
  - apply: ../../manifests/binding-multi-cluster.yaml
  - apply:
      apiVersion: v1
      kind: Pod
      metadata:
        name: a
        labels: {app: web}
        annotations: {service.beta.kubernetes.io/aws-load-balancer-quic-enabled-containers: c}
      spec:
        containers:
          - name: c
            image: c
            ports: [{name: app, containerPort: 8080}]
            env: [{name: AWS_LBC_QUIC_SERVER_ID, value: AAECAwQFBv8=}]
  - expect: {kind: ConfigMap, name: aws-lbc-targets-web, where: {data: {targets: "10.0.0.5:8080:0x00010203040506ff"}}, within: 1m}
  - controller: stop
  - delete: {kind: Pod}
  - controller: start
  - settle
  - expect: {kind: Target, count: 0}
