apiVersion: towtank/v1
kind: Scenario
name: a VpcAssociationPolicy associates the VPC, and is then quiet
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: ServiceNetwork, name: edge}
  - apply: ../../manifests/gateway-edge.yaml
  - delete: {kind: LatticeVPCAssociation}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, securityGroupIds: [sg-0000000a]}
  - settle
  - mark
  - expect:
      kind: LatticeVPCAssociation
      where:
        status: ACTIVE
        network: mesh
        securityGroups: [sg-0000000a]
        tags: {application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0}
  - expect:
      kind: VpcAssociationPolicy
      where:
        status:
          conditions: [{type: Accepted, status: "True", reason: Accepted}, {type: Programmed, status: "True", reason: Programmed}]
  - wait: 20m
  - expect: {kind: Call, where: {write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a VpcAssociationPolicy changes the security groups in place
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: ServiceNetwork, name: edge}
  - apply: ../../manifests/gateway-edge.yaml
  - delete: {kind: LatticeVPCAssociation}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, securityGroupIds: [sg-0000000a]}
  - settle
  - mark
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, securityGroupIds: [sg-0000000b]}
  - settle
  - expect: {kind: LatticeVPCAssociation, where: {status: ACTIVE, securityGroups: [sg-0000000b]}}
  - expect: {kind: Call, where: {operation: DeleteServiceNetworkVpcAssociation}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a VpcAssociationPolicy says that the last security group cannot go
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: ServiceNetwork, name: edge}
  - apply: ../../manifests/gateway-edge.yaml
  - delete: {kind: LatticeVPCAssociation}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, securityGroupIds: [sg-0000000a]}
  - settle
  - mark
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}}
  - settle
  - expect:
      kind: VpcAssociationPolicy
      where: {status: {conditions: [{type: Programmed, status: "False", reason: SecurityGroupsKept}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a VpcAssociationPolicy dissociates the VPC on request
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: ServiceNetwork, name: edge}
  - apply: ../../manifests/gateway-edge.yaml
  - delete: {kind: LatticeVPCAssociation}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, securityGroupIds: [sg-0000000a]}
  - settle
  - mark
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, associateWithVpc: false}
  - settle
  - expect: {kind: LatticeVPCAssociation, count: 0}
  - expect: {kind: VpcAssociationPolicy, where: {status: {conditions: [{type: Programmed, status: "True", reason: Programmed}]}}}
---
apiVersion: towtank/v1
kind: Scenario
name: a VpcAssociationPolicy repairs what is changed outside within 5 minutes
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: ServiceNetwork, name: edge}
  - apply: ../../manifests/gateway-edge.yaml
  - delete: {kind: LatticeVPCAssociation}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, securityGroupIds: [sg-0000000a]}
  - settle
  - mark
  - apply:
      kind: LatticeVPCAssociation
      network: mesh
      securityGroups: [sg-0000000b]
      tags: {application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0}
  - expect: {kind: LatticeVPCAssociation, where: {securityGroups: [sg-0000000a]}, within: 5m}
---
apiVersion: towtank/v1
kind: Scenario
name: a VpcAssociationPolicy moves the VPC to another network
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: ServiceNetwork, name: edge}
  - apply: ../../manifests/gateway-edge.yaml
  - delete: {kind: LatticeVPCAssociation}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, securityGroupIds: [sg-0000000a]}
  - settle
  - mark
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge}}
  - settle
  - expect: {kind: LatticeVPCAssociation, where: {status: ACTIVE, network: edge}}
  - expect: {kind: LatticeVPCAssociation, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: a VpcAssociationPolicy does not move it to a network that is missing
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: ServiceNetwork, name: edge}
  - apply: ../../manifests/gateway-edge.yaml
  - delete: {kind: LatticeVPCAssociation}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, securityGroupIds: [sg-0000000a]}
  - settle
  - mark
  - delete: {kind: ServiceNetwork, name: edge}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge}}
  - settle
  - expect: {kind: VpcAssociationPolicy, where: {status: {conditions: [{type: Programmed, status: "False", reason: Pending}]}}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a VpcAssociationPolicy keeps the association through a slip in the Gateway's class
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: ServiceNetwork, name: edge}
  - apply: ../../manifests/gateway-edge.yaml
  - delete: {kind: LatticeVPCAssociation}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, securityGroupIds: [sg-0000000a]}
  - settle
  - mark
  - patch: {kind: Gateway, name: mesh, with: {spec: {gatewayClassName: latice}}}
  - settle
  - expect:
      kind: VpcAssociationPolicy
      where: {status: {conditions: [{type: Accepted, status: "False", reason: TargetNotFound}]}}
  - wait: 10m
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a VpcAssociationPolicy keeps its place before a younger one while its Gateway is gone
settings: {default-service-network: mesh, enable-service-network-override: true}
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: ServiceNetwork, name: edge}
  - apply: ../../manifests/gateway-edge.yaml
  - delete: {kind: LatticeVPCAssociation}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, securityGroupIds: [sg-0000000a]}
  - settle
  - mark
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: younger}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge}, associateWithVpc: false}
  - delete: {kind: Gateway, name: mesh}
  - settle
  - expect:
      kind: VpcAssociationPolicy
      name: younger
      where: {status: {conditions: [{type: Accepted, status: "False", reason: Conflicted}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a VpcAssociationPolicy hands the association to the next one
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: ServiceNetwork, name: edge}
  - apply: ../../manifests/gateway-edge.yaml
  - delete: {kind: LatticeVPCAssociation}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, securityGroupIds: [sg-0000000a]}
  - settle
  - mark
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: younger}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, securityGroupIds: [sg-0000000b]}
  - settle
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - delete: {kind: VpcAssociationPolicy, name: vpc}
  - settle
  - expect: {kind: LatticeVPCAssociation, where: {status: ACTIVE, securityGroups: [sg-0000000b]}}
  - expect: {kind: Call, where: {operation: DeleteServiceNetworkVpcAssociation}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a VpcAssociationPolicy waits while the VPC is in another network
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: ServiceNetwork, name: edge}
  - apply: ../../manifests/gateway-edge.yaml
  - delete: {kind: LatticeVPCAssociation}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, securityGroupIds: [sg-0000000a]}
  - settle
  - mark
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: other}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge}}
  - settle
  - expect:
      kind: VpcAssociationPolicy
      name: other
      where: {status: {conditions: [{type: Programmed, status: "False", reason: VpcInUse}]}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a VpcAssociationPolicy leaves an untagged association alone
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}}
  - settle
  - expect: {kind: VpcAssociationPolicy, where: {status: {conditions: [{type: Programmed, status: "True", reason: Programmed}]}}}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, securityGroupIds: [sg-0000000a]}
  - settle
  - expect: {kind: VpcAssociationPolicy, where: {status: {conditions: [{type: Programmed, status: "False", reason: NotOwned}]}}}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, associateWithVpc: false}
  - settle
  - expect: {kind: VpcAssociationPolicy, where: {status: {conditions: [{type: Programmed, status: "False", reason: NotOwned}]}}}
  - delete: {kind: VpcAssociationPolicy, name: vpc}
  - settle
  - expect: {kind: VpcAssociationPolicy, count: 0}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a VpcAssociationPolicy leaves another account's alone
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: LatticeVPCAssociation, network: mesh, account: "444455556666"}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}}
  - settle
  - expect: {kind: VpcAssociationPolicy, where: {status: {conditions: [{type: Programmed, status: "True", reason: Programmed}]}}}
  - delete: {kind: VpcAssociationPolicy, name: vpc}
  - settle
  - expect: {kind: VpcAssociationPolicy, count: 0}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a VpcAssociationPolicy adopts upstream's with no write, and deletes it in the end
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply:
      kind: LatticeVPCAssociation
      network: mesh
      securityGroups: [sg-0000000a]
      tags: {application-networking.k8s.aws/ManagedBy: 111122223333/sim/vpc-0123456789abcdef0}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, securityGroupIds: [sg-0000000a]}
  - settle
  - expect: {kind: VpcAssociationPolicy, where: {status: {conditions: [{type: Programmed, status: "True", reason: Programmed}]}}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
  - delete: {kind: VpcAssociationPolicy, name: vpc}
  - settle
  - expect: {kind: LatticeVPCAssociation, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a VpcAssociationPolicy leaves the VPC in the default network when it goes
settings: {default-service-network: mesh}
steps:
  - apply: ../../manifests/gateway.yaml
  - wait: 2m
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, securityGroupIds: [sg-0000000a]}
  - settle
  - delete: {kind: VpcAssociationPolicy, name: vpc}
  - settle
  - expect: {kind: VpcAssociationPolicy, count: 0}
  - expect: {kind: LatticeVPCAssociation, where: {status: ACTIVE, securityGroups: [sg-0000000a]}}
---
apiVersion: towtank/v1
kind: Scenario
name: a VpcAssociationPolicy keeps the VPC out of the default network after a restart
settings: {default-service-network: mesh}
steps:
  - apply: ../../manifests/gateway.yaml
  - wait: 2m
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}, associateWithVpc: false}
  - settle
  - mark
  - controller: crash
  - wait: 10m
  - expect: {kind: LatticeVPCAssociation, count: 0}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a VpcAssociationPolicy is not valid with six security groups
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: ServiceNetwork, name: edge}
  - apply: ../../manifests/gateway-edge.yaml
  - delete: {kind: LatticeVPCAssociation}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec:
        targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}
        securityGroupIds: [sg-1, sg-2, sg-3, sg-4, sg-5, sg-6]
  - settle
  - expect: {kind: VpcAssociationPolicy, where: {status: {conditions: [{type: Accepted, status: "False", reason: Invalid}]}}}
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
---
apiVersion: towtank/v1
kind: Scenario
name: a VpcAssociationPolicy changes nothing in a dry run
settings: {dry-run: true}
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1}
      - {kind: ServiceNetwork, name: mesh}
      - ../../manifests/gateway.yaml
      - ../../manifests/services.yaml
  - apply: {kind: ServiceNetwork, name: edge}
  - apply: ../../manifests/gateway-edge.yaml
  - delete: {kind: LatticeVPCAssociation}
  - apply:
      apiVersion: application-networking.k8s.aws/v1alpha1
      kind: VpcAssociationPolicy
      metadata: {name: vpc}
      spec: {targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: mesh}}
  - wait: 10m
  - expect: {kind: Call, where: {api: lattice, write: true}, count: 0}
