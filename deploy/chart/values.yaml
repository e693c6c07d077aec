# The controllers to run, of targetgroup, lattice and eni. Ingresses and LoadBalancer Services are not served.
controllers: [targetgroup]
# Of eni, run only the sweep of stray interfaces. On EKS, AWS runs the rest.
sweepOnly: false
# The cluster's name, which lattice and eni need. Default: the release's.
clusterName: ""
# Log each change instead of making it: one replica, read permissions, no webhooks.
dryRun: false
# Serve only this namespace, with permissions only there. Not with lattice or eni.
watchNamespace: ""
# Write nothing while another controller holds one of these leases: [NAMESPACE/]NAME,... or "" for none.
# Default: those of the controllers that are replaced.
upstreamLease: null

# Default: AWS_REGION, which EKS sets along with a role, or the instance's metadata.
region: ""
# lattice and eni need it. Default: each target group's own.
vpcId: ""
logLevel: info
# More flags of `towtank controller`, such as --default-service-network=NAME, and more variables.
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
  # For IRSA, eks.amazonaws.com/role-arn.
  annotations: {}

webhook:
  port: 9443
  # Let cert-manager issue and renew the certificate. Otherwise the chart makes
  # one for ten years, and keeps it across upgrades.
  certManager: false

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
