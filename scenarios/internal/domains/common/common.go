// Package common declares the kinds of record that belong to no single controller. A record is
// a part of the simulation, such as a VPC, that a scenario can apply or select like a Kubernetes object.
// EC2's kinds are here, since nodes, target groups and the eni controller all depend on them.
package common

import (
	"github.com/towtank/towtank/scenarios/internal/world"
)

// Infrastructure lists the kinds that describe the cluster's nodes and programs, and the AWS network around them.
func Infrastructure() []world.Kind {
	return []world.Kind{
		nodeGroupKind, appKind, kubeProxyKind, instanceKind, vpcKind, subnetKind, availabilityZoneKind,
		securityGroupKind, securityGroupRuleKind, networkInterfaceKind, instanceTypeKind, quotaKind,
	}
}

// Activity lists the kinds that limit or record what happens in a run.
func Activity() []world.Kind {
	return []world.Kind{rateLimitKind, callKind, strikeKind, eventKind, outageKind}
}
