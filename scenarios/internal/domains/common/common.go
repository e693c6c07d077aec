// Package common declares the kinds of record that belong to no one controller.
// EC2's are among them, since nodes, target groups and the eni controller all depend on those.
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
