// Package leaks deletes the network interfaces that the node reconciler cannot account for.
//
// [Sweep] deletes interfaces that stay unattached, whoever left them. [Orphans] deletes the
// branches on instances that have no Node. Neither deletes an interface that a pod uses or is about to get.
package leaks

import (
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/apimachinery/pkg/types"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/eni/internal/cluster"
	"github.com/towtank/towtank/engine/eni/internal/ec2client"
)

// An interface counts as leaked once it has been available for leakedAfter, and is deleted after deleteAfter.
const leakedAfter, deleteAfter = 30 * time.Second, 5 * time.Minute

// A sweepPlan holds interfaces in the order in which EC2 listed them.
type sweepPlan struct {
	// inUse are branches that a pod has or is about to get. Their age starts again.
	inUse []string
	// leaked includes the interfaces in delete.
	leaked []ec2client.Interface
	delete []string
}

// planSweep decides about the cluster's available interfaces. pods is used only where [leakedBranch] is true.
func planSweep(available []ec2client.Interface, availableSince map[string]time.Time, pods cluster.Pods, now time.Time) (plan sweepPlan) {
	for _, i := range available {
		age := now.Sub(availableSince[i.ID])
		switch {
		case leakedBranch(i, age) && mayBeUsed(i, pods):
			plan.inUse = append(plan.inUse, i.ID)
		case age >= leakedAfter:
			plan.leaked = append(plan.leaked, i)
			if age >= deleteAfter {
				plan.delete = append(plan.delete, i.ID)
			}
		}
	}
	return plan
}

// leakedBranch reports whether the pods must be checked for an interface.
// EC2 refuses to delete an attached interface, but not a branch that is in use.
func leakedBranch(i ec2client.Interface, age time.Duration) bool {
	return age >= leakedAfter && (i.Tags[vpc.TrunkTag] != "" || i.Type == ec2types.NetworkInterfaceTypeBranch)
}

func mayBeUsed(branch ec2client.Interface, pods cluster.Pods) bool {
	return pods.MayUse(cluster.Allocation{BranchID: branch.ID}, types.UID(branch.Tags[vpc.PodTag]))
}

// nextSweep returns the interval, or less if an interface counts as leaked or is due for deletion sooner.
func nextSweep(availableSince map[string]time.Time, interval time.Duration, now time.Time) time.Duration {
	for _, since := range availableSince {
		if age := now.Sub(since); age < leakedAfter {
			interval = min(interval, leakedAfter-age)
		} else {
			interval = min(interval, deleteAfter-age)
		}
	}
	return max(interval, time.Second)
}

type orphanPlan struct {
	// unusedSince has every branch that was listed, with the time since which no pod is known to have used it, if any.
	unusedSince map[string]time.Time
	delete      []string
}

// planOrphans decides about the branches on instances that have no Node, given the last plan's unusedSince.
// It ignores a branch when it first sees it, so pods is used only for branches seen before. Most new ones belong to
// a Node that has just been deleted, and the node reconciler deletes them before the next check.
func planOrphans(branches []ec2client.Interface, unusedSince map[string]time.Time, pods cluster.Pods, coolDown time.Duration, now time.Time) orphanPlan {
	plan := orphanPlan{unusedSince: make(map[string]time.Time, len(branches))}
	for _, b := range branches {
		since, seenBefore := unusedSince[b.ID]
		switch {
		case !seenBefore || mayBeUsed(b, pods):
			since = time.Time{}
		case since.IsZero():
			since = now
		case now.Sub(since) >= coolDown:
			plan.delete = append(plan.delete, b.ID)
		}
		plan.unusedSince[b.ID] = since
	}
	return plan
}
