# The controllers to run, of targetgroup, lattice, neg and eni. Ingresses and LoadBalancer Services are not served.
controllers: [targetgroup]
# Of eni, run only the sweep of leaked interfaces. On EKS, AWS runs the rest.
sweepOnly: false
# The cluster's name. Required, unless neg runs alone. It finds the cluster's security groups, and marks rules,
# Lattice resources and interfaces as this cluster's, so no other cluster in the VPC may have it.
clusterName: ""
# Log each change instead of making it: one replica, read permissions, no webhooks.
dryRun: false
# Serve only this namespace, with permissions only there. Not with lattice or eni. neg keeps a ConfigMap in kube-system.
watchNamespace: ""
# Write nothing while another controller holds one of these leases: [NAMESPACE/]NAME,... or "" for none.
# Default: those of the controllers that are replaced.
upstreamLease: null

# Default: AWS_REGION, which EKS sets along with a role, or the instance's metadata.
region: ""
# lattice and eni need it. Default: each target group's own.
vpcId: ""

# For the neg controller. The first six are its flags; an empty one is left to `env`, or to its default.
neg:
  # Required off Google Cloud. Default: the metadata server's.
  projectId: ""
  # The VPC network of new NEGs. Default: default.
  network: ""
  # Marks NEGs as this cluster's. Default: read from the cluster.
  clusterId: ""
  # The Compute zone for each zone of nodes, such as {rack-1: us-west1-a}. Required off Google Cloud.
  zoneMapping: {}
  # The zones that get NEGs. Default: those of the mapping, or else of the local region.
  zones: []
  # For endpoints whose zone is not mapped. Default: the first.
  defaultZone: ""
  # Serve the NEG readiness gate. Without it, neg has no permission on pods.
  watchPods: true
  # Workload identity federation, for a cluster off Google Cloud. The chart writes the
  # credential configuration, and mounts it with a token of the service account.
  federation:
    # projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER
    provider: ""
    # The address of a Google service account to impersonate. Default: none.
    serviceAccount: ""
    # The token's audience, if the provider allows only its own. Default: the provider's URL.
    audience: ""

logLevel: info
# More flags of `towtank controller`, such as --max-targets-per-target-group=500, and more variables.
extraArgs: []
env: []

# No image is published: build one with `make image`, and push it.
image:
  repository: towtank
  tag: latest
  pullPolicy: IfNotPresent
imagePullSecrets: []

serviceAccount:
  create: true
  # Default: the release's full name.
  name: ""
  # For IRSA, eks.amazonaws.com/role-arn. For GKE's workload identity, iam.gke.io/gcp-service-account.
  annotations: {}

# neg alone has none.
webhook:
  port: 9443
  # Let cert-manager issue and renew the certificate. Otherwise the chart makes
  # one for ten years, and keeps it across upgrades.
  certManager: false
  # What becomes of a new pod in a namespace with readiness gates, of targetgroup or lattice, while the webhook
  # cannot be reached. Ignore starts it with no gate, so a rollout does not wait for the balancer. Fail refuses it.
  gateFailurePolicy: Ignore

# With targetgroup, `helm uninstall` first waits until the security-group rules of deleted bindings are revoked.
# That can take longer than Helm's default of 5 min, so give it --timeout 10m.
uninstallHook:
  enabled: true
  # After this long the uninstall fails, and the controller stays.
  timeoutSeconds: 570

metricsPort: 8080
probePort: 61779

replicas: 2
priorityClassName: system-cluster-critical
resources:
  requests: {cpu: 50m, memory: 128Mi}
podAnnotations: {}
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
# Default: replicas prefer different nodes.
affinity: {}
