apiVersion: towtank/v1
kind: Scenario
name: a ServiceNetwork creates its network, and is then quiet
steps:
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceNetwork
      metadata: {name: mesh, annotations: {application-networking.k8s.aws/tags: team=a}}
  - settle
  - mark
  - expect:
      kind: ServiceNetwork
      name: mesh
      where: {tags: {team: a, application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0}}
  - expect:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceNetwork
      where:
        status:
          conditions: [{type: Accepted, status: "True", reason: Accepted}, {type: Programmed, status: "True", reason: Programmed}]
  - expect: {kind: LatticeVPCAssociation, count: 0}
  - wait: 20m
  - expect: {kind: Call, where: {write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a ServiceNetwork keeps its tags current
steps:
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceNetwork
      metadata: {name: mesh, annotations: {application-networking.k8s.aws/tags: team=a}}
  - settle
  - mark
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceNetwork
      metadata: {name: mesh, annotations: {application-networking.k8s.aws/tags: tier=1}}
  - settle
  - expect: {kind: ServiceNetwork, where: {tags: {team: null, tier: '1'}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a ServiceNetwork makes its network anew within 5 minutes
steps:
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceNetwork
      metadata: {name: mesh, annotations: {application-networking.k8s.aws/tags: team=a}}
  - settle
  - mark
  - delete: {kind: ServiceNetwork}
  - expect: {kind: ServiceNetwork, within: 5m}
---
apiVersion: towtank/v1
kind: Scenario
name: a ServiceNetwork reports what is still associated, and goes after it
steps:
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceNetwork
      metadata: {name: mesh, annotations: {application-networking.k8s.aws/tags: team=a}}
  - settle
  - mark
  - apply: {kind: LatticeVPCAssociation, network: mesh}
  - delete: {apiVersion: application-networking.k8s.aws/v1alpha1, kind: ServiceNetwork}
  - settle
  - expect:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceNetwork
      where: {status: {conditions: [{type: Programmed, status: "False", reason: DeleteError}]}}
  - delete: {kind: LatticeVPCAssociation}
  - settle
  - expect: {apiVersion: application-networking.k8s.aws/v1alpha1, kind: ServiceNetwork, count: 0}
  - expect: {kind: ServiceNetwork, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a ServiceNetwork adopts upstream's network with no write
steps:
  - apply:
      kind: ServiceNetwork
      name: mesh
      tags: {application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0}
  - apply: {apiVersion: application-networking.k8s.aws/v1alpha1, kind: ServiceNetwork, metadata: {name: mesh}}
  - settle
  - expect:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceNetwork
      where: {status: {conditions: [{type: Programmed, status: "True", reason: Programmed}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a ServiceNetwork leaves another cluster's alone
steps:
  - apply:
      kind: ServiceNetwork
      name: mesh
      tags: {application-networking.k8s.aws/ManagedBy: 111122223333/other/vpc-0fedcba9876543210}
  - apply: {apiVersion: application-networking.k8s.aws/v1alpha1, kind: ServiceNetwork, metadata: {name: mesh}}
  - settle
  - expect:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceNetwork
      where: {status: {conditions: [{type: Programmed, status: "False", reason: ReconcileError}]}}
  - delete: {apiVersion: application-networking.k8s.aws/v1alpha1, kind: ServiceNetwork}
  - settle
  - expect: {apiVersion: application-networking.k8s.aws/v1alpha1, kind: ServiceNetwork, count: 0}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a ServiceNetwork leaves the default network when it goes
settings: {default-service-network: mesh}
steps:
  - apply: ../../manifests/gateway.yaml
  - apply: {apiVersion: application-networking.k8s.aws/v1alpha1, kind: ServiceNetwork, metadata: {name: mesh}}
  - settle
  - delete: {apiVersion: application-networking.k8s.aws/v1alpha1, kind: ServiceNetwork}
  - settle
  - expect: {apiVersion: application-networking.k8s.aws/v1alpha1, kind: ServiceNetwork, count: 0}
  - expect: {kind: Call, where: {operation: DeleteServiceNetwork}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a ServiceNetwork is not valid with a name that Lattice refuses
steps:
  - apply: {apiVersion: application-networking.k8s.aws/v1alpha1, kind: ServiceNetwork, metadata: {name: a.b}}
  - settle
  - expect:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: ServiceNetwork
      where: {status: {conditions: [{type: Accepted, status: "False", reason: Invalid}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a ServiceNetwork changes nothing in a dry run
settings: {dry-run: true}
steps:
  - apply: {apiVersion: application-networking.k8s.aws/v1alpha1, kind: ServiceNetwork, metadata: {name: mesh}}
  - wait: 10m
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
