package invariants

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/scenarios/internal/check"
)

// Notes points out the pods that wait for ever, or that lack the security groups of a SecurityGroupPolicy.
func (d *domain) Notes() (notes []string) {
	policies := len(d.Server.Objects("SecurityGroupPolicy")) > 0
	if d.Settings().DryRun || d.Settings().ENI.SweepOnly || !policies && !d.anyPodAsked {
		return nil
	}
	var waiting, missed []*corev1.Pod
	for _, pod := range check.List[*corev1.Pod](d.Server, "Pod") {
		switch {
		case check.Finished(pod) || hasResources(pod):
		case asksForResources(pod):
			waiting = append(waiting, pod)
		case policies && d.runsWithoutItsGroups(pod):
			missed = append(missed, pod)
		}
	}
	if len(waiting) > 0 {
		why := "no node offers it one; add a NodeGroup with `trunk: true`, or with `os: windows` and IPAM on, or more or larger nodes"
		if warning := cmp.Or(d.LastWarning(waiting[0]), d.lastNodeWarning); warning != "" {
			why = "the last Warning was " + warning
		}
		notes = append(notes, fmt.Sprintf("%d pod(s) wait for an interface or an address, such as %s; %s", len(waiting), client.ObjectKeyFromObject(waiting[0]), why))
	}
	if len(missed) > 0 {
		notes = append(notes, fmt.Sprintf("%d pod(s) match a SecurityGroupPolicy but have no branch, such as %s; a pod gets its groups only when it is created, so apply the policy first",
			len(missed), client.ObjectKeyFromObject(missed[0])))
	}
	return notes
}
