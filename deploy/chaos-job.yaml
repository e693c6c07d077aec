# One chaos campaign on many machines. Each pod's log is its shard's JSON report;
# docs/chaos.md shows how to merge them. A shard that finds a failure counts as failed.
apiVersion: batch/v1
kind: Job
metadata:
  name: towtank-chaos
spec:
  completionMode: Indexed
  completions: 16 # The same as in --shard, and enough that a report fits a log of 10 MiB.
  parallelism: 8
  # A shard fails the same way each time, so only a disruption is worth a retry.
  backoffLimitPerIndex: 0
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: chaos
          image: towtank:latest # Build one with `make image`.
          args: [chaos, --seeds=20000, --sweep, --shard=/16, --report=json=-, --quiet, --out=/failures]
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {cpu: "2"}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: failures, mountPath: /failures}]
      volumes: [{name: failures, emptyDir: {}}]
