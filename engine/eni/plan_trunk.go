package eni

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/eni/internal/state"
)

// slowAttachment is how long an attachment may take before that is reported.
const slowAttachment = 63 * time.Second

type trunkAction int

const (
	keepTrunk trunkAction = iota
	createTrunk
	attachTrunk
	setDeleteOnTermination
	setTrunkGroups
)

// A trunkPlan is the next step for a managed Linux node's trunk.
type trunkPlan struct {
	status
	action trunkAction
	// pollAfter, if not 0, is when to read the instance again to see the attachment complete.
	pollAfter time.Duration
}

// planTrunk returns the next step for a trunk, which is nil if the node has no trunk. custom is what the node's ENIConfig says.
func planTrunk(node *corev1.Node, trunk *state.Trunk, custom ec2client.Placement, now time.Time) (plan trunkPlan) {
	switch {
	case trunk == nil:
		return trunkPlan{action: createTrunk}
	case trunk.Status == state.Unattached:
		return trunkPlan{action: attachTrunk}
	case trunk.Status == state.Attaching:
		waited := now.Sub(trunk.ChangedAt)
		if waited > slowAttachment {
			plan.warn(node, reasonTrunkFailed, "Trunk %s is still not attached after %s; if it stays so, detach it, or replace the node", trunk.ID, slowAttachment)
		}
		plan.pollAfter = min(2*time.Second+waited/4, time.Minute)
		return plan
	case trunk.Foreign:
	case !trunk.DeleteOnTermination:
		plan.action = setDeleteOnTermination
	case len(custom.Groups) > 0 && !slices.Equal(custom.Groups, trunk.Groups):
		plan.action = setTrunkGroups
	}
	if custom.Subnet != "" && custom.Subnet != trunk.Subnet {
		plan.warn(node, reasonSubnetMismatch,
			"Trunk %s is in %s, but the node's ENIConfig says %s. New branches follow the ENIConfig; to move the trunk, replace the node", trunk.ID, trunk.Subnet, custom.Subnet)
	}
	return plan
}

// trunkDeviceIndex returns the default network card's highest free index, since the CNI takes the lowest.
func trunkDeviceIndex(instance *ec2client.Instance, limits ec2client.Limits) (int32, error) {
	used := instance.DeviceIndexes[limits.Card]
	if len(used) >= limits.Interfaces {
		return 0, fmt.Errorf("the instance has all %d interfaces that %s takes, so a trunk has no room; detach one", limits.Interfaces, instance.Type)
	}
	device := int32(limits.Interfaces) - 1
	for slices.Contains(used, device) {
		device--
	}
	return device, nil
}

// choosePlacement places a new trunk or branch. The groups of a pod's policies
// come first, then what the ENIConfig says, and then what the primary interface has.
func choosePlacement(policyGroups []string, custom, primary ec2client.Placement) ec2client.Placement {
	placement := ec2client.Placement{Subnet: cmp.Or(custom.Subnet, primary.Subnet), Groups: primary.Groups}
	if len(policyGroups) > 0 {
		placement.Groups = policyGroups
	} else if len(custom.Groups) > 0 {
		placement.Groups = custom.Groups
	}
	return placement
}
