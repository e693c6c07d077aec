package invariant

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/api/hybridneg"
)

// This file judges, at rest, the report of a target group, or of a Service's NEGs, that have been emptied.

// The condition, and its reason.
const healthyTargets, noTargets = "HealthyTargets", "NoTargets"

// compareEmptiness requires that a binding says so if the controller has emptied its group, and only while that is empty.
func (c *Checker) compareEmptiness(b *binding) string {
	empty := len(c.demandOf(b).needs) == 0
	ready := meta.FindStatusCondition(b.Status.Conditions, v1beta1.ConditionReady)
	reported := ready != nil && ready.Reason == noTargets
	// A process that dies between the deregistration and the report leaves only draining targets to tell the next.
	emptiedAt, emptied := c.groups[b.Spec.TargetGroupARN].deregisteredAt[b.UID]
	switch {
	case c.DropIn || ready == nil:
		return ""
	case reported && !empty:
		return "it has targets, but reports " + noTargets
	case reported != meta.IsStatusConditionFalse(b.Status.Conditions, healthyTargets):
		return fmt.Sprintf("its conditions %s and %s disagree", v1beta1.ConditionReady, healthyTargets)
	case !reported && empty && emptied && emptiedAt > c.StartedAt() && exclusive(b):
		return "its group has been emptied, but it reports success"
	default:
		return ""
	}
}

// checkShortage finds a Service's condition that is missing, or has outlived its cause.
func (v *negReview) checkShortage(s *corev1.Service, e exposure) string {
	c := meta.FindStatusCondition(s.Status.Conditions, hybridneg.ConditionHealthyTargets)
	hindered := slices.ContainsFunc(v.Compute.Zones, v.failing)
	if v.DropIn || hindered && c == nil {
		return ""
	}
	if c == nil {
		for _, name := range slices.Sorted(maps.Values(e.names)) {
			emptied, sinceEdit := v.emptied(s, name)
			if sinceEdit {
				return fmt.Sprintf("its NEG %s has been emptied, but no condition says so", name)
			}
			// What was detached before the Service asked, as under an earlier owner, may be reported or not.
			v.verdict.undecided = v.verdict.undecided || emptied
		}
		return ""
	}
	named := without(slices.Sorted(maps.Values(e.names)), func(name string) bool { return !slices.Contains(strings.Fields(c.Message), name) })
	filled := func(neg ownedNEG) bool {
		return slices.Contains(named, neg.Name) && !v.unreadable(neg.Zone) && len(v.listed(neg.Key)) > 0
	}
	outlived := slices.ContainsFunc(v.owned[key{Namespace: s.Namespace, Name: s.Name}], filled)
	// A wait for a replacement ends, also in a failing zone.
	if c.Reason != noTargets || outlived || !hindered && len(named) == 0 {
		return fmt.Sprintf("its NEGs are as they should be, but it reports %s: %s", c.Reason, c.Message)
	}
	return ""
}

// emptied reports whether a Service's NEGs of one name are all empty, after a detachment that the running controller can know of;
// and whether that came after the Service's last edit.
func (v *negReview) emptied(s *corev1.Service, name string) (detached, sinceEdit bool) {
	service := key{Namespace: s.Namespace, Name: s.Name}
	for _, zone := range v.zones() {
		id := negID{Zone: zone, Name: name}
		neg, exists := v.Compute.NEG(id)
		hold, _ := v.holdOf(s, id)
		if !exists || hold == foreign {
			continue
		}
		if hold != firm || len(v.listed(id)) > 0 {
			return false, false
		}
		// Compute tells a new process of an earlier one's operations, until they expire.
		known := v.detachedAt[neg.ID]+v.Compute.Timing.Expiry > v.StartedAt()+driftTime
		detached = detached || known && v.detachedAt[neg.ID] > 0
		sinceEdit = sinceEdit || known && v.detachedAt[neg.ID] > v.services[service].editedAt
	}
	return detached, sinceEdit
}
