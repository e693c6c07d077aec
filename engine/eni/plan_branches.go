package eni

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/eni/internal/cluster"
	"github.com/towtank/towtank/engine/eni/internal/state"
	"github.com/towtank/towtank/engine/internal/consistency"
)

// maxVLAN is the highest VLAN ID for which the CNI keeps a route table.
const maxVLAN = 120

// An allocationPlan says which of the waiting pods get branches now.
type allocationPlan struct {
	status
	// reserve holds the new branches, which have only a pod, a trunk and a VLAN ID.
	reserve []*state.Branch
	// allocate holds the pods that then have all of their branches reserved.
	allocate []*corev1.Pod
}

// planAllocations gives the lowest free VLAN IDs to the oldest pods, up to the limit of branches on the trunk.
func planAllocations(seen snapshot, instance *state.Instance, limit int) (plan allocationPlan) {
	taken := sets.New[int]()
	used, cooling := 0, 0
	for _, b := range instance.Branches {
		taken.Insert(b.VLAN)
		if instance.Occupies(b) && b.Released() {
			cooling++
		} else if instance.Occupies(b) {
			used++
		}
	}
	var free []int
	for vlan := 1; vlan <= maxVLAN; vlan++ {
		if !taken.Has(vlan) {
			free = append(free, vlan)
		}
	}
	const waits = "The pod waits for a branch interface on %s, which takes %d: %s"
	for _, pod := range instance.Waiting(seen.pods) {
		lacking := vpc.Requested(pod, vpc.PodENI) - len(instance.ReservedFor(pod))
		switch {
		case lacking > 0 && used+lacking > limit:
			plan.warn(pod, reasonBranchFailed, waits, seen.name, limit, "other pods hold too many; end one of them, or move this pod")
		case lacking > 0 && (used+cooling+lacking > limit || len(free) < lacking):
			plan.warn(pod, reasonBranchFailed, waits, seen.name, limit, "those of ended pods are cooling down, and it will start when one has")
		default:
			for _, vlan := range free[:lacking] {
				plan.reserve = append(plan.reserve, &state.Branch{Branch: vpc.Branch{VLAN: vlan}, Claim: state.Claim{Pod: pod.UID}, TrunkID: instance.Trunk.ID})
			}
			free = free[lacking:]
			used += lacking
			plan.allocate = append(plan.allocate, pod)
		}
	}
	return plan
}

// A releasePlan says which branches to delete, and why, in words for the log.
type releasePlan struct {
	status
	branches []*state.Branch
	why      string
}

// planRelease picks the branches that have cooled down, and warns the pods whose branch is gone.
func planRelease(seen snapshot, instance *state.Instance, now time.Time) releasePlan {
	plan := releasePlan{why: "its pod has ended"}
	for _, b := range instance.Branches {
		if pod := seen.pods.Users[b.Allocation()]; pod != nil && b.Missing && instance.Removal == nil {
			plan.warn(pod, reasonBranchMissing, "EC2 does not show the pod's interface %s on the node's trunk; delete the pod, so that its successor gets a new one", b.ID)
		}
		if at, released := reusableAt(b.Allocation(), &b.Claim, seen.pods, seen.config.CoolDown); released && plan.reached(at, now) {
			plan.branches = append(plan.branches, b)
		}
	}
	return plan
}

// reusableAt returns the end of an allocation's cool-down, if the API server and the cache agree that no pod may use it.
func reusableAt(a cluster.Allocation, claim *state.Claim, cached cluster.Pods, coolDown time.Duration) (at time.Time, released bool) {
	if claim.MayBeAnnotated {
		at = claim.ReleasedAt.Add(coolDown)
	}
	return at, claim.Released() && !cached.MayUse(a, claim.Pod)
}

// A removalPlan is what is left to do for an instance whose Node is gone.
// The trunk of an instance that still runs stays attached to it.
type removalPlan struct {
	releasePlan
	// interfaces holds the IDs of the available interfaces to delete.
	interfaces []string
	// listAgainAt, if not zero, is when to list the instance's interfaces once more.
	listAgainAt time.Time
	done        bool
}

// planRemoval plans the clean-up after a Node that is gone. The instance's interfaces must have been listed.
func planRemoval(seen snapshot, instance *state.Instance, previousProcess consistency.LateRequests, now time.Time) removalPlan {
	removal := instance.Removal
	plan := removalPlan{interfaces: slices.Clone(removal.Available)}
	if instance.LastRead.Ended() {
		// Its pods died with it, whatever their objects say. An interface that appears later is available, so leaks.Sweep finds it.
		plan.releasePlan = releasePlan{branches: slices.Clone(instance.Branches), why: "its instance has ended"}
	} else {
		plan.releasePlan = planRelease(seen, instance, now)
		if !previousProcess.Settled(removal.ListedAt) {
			plan.listAgainAt = previousProcess.SettledAt()
		}
	}
	plan.done = removal.Recorded && len(removal.Available) == 0 && plan.listAgainAt.IsZero() &&
		!slices.ContainsFunc(instance.Branches, func(b *state.Branch) bool { return b.TrunkID != "" })
	return plan
}
