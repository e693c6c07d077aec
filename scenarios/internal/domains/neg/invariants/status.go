package invariants

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// checkFinalizer says why a Service should not have, or should not lack, the finalizer, or returns "".
func (r *review) checkFinalizer(s *corev1.Service, spec serviceSpec) string {
	negs := r.byService[client.ObjectKeyFromObject(s)]
	deadline, limited := r.deletionDeadline(s)
	held := hasFinalizer(s)
	switch {
	case !held && slices.ContainsFunc(negs, func(neg ownedNEG) bool { return neg.ownership == owned && r.wants(spec, neg.Key) }):
		return "it has NEGs, but no finalizer"
	case held && limited:
		r.waitUntil = deadline
		return "it is being deleted, but still has its finalizer"
	case held && spec.deleting && len(negs) > 0 && !slices.ContainsFunc(negs, func(neg ownedNEG) bool { return neg.ownership == owned }):
		return r.mustReport(s, "its finalizer waits for a NEG that may be another's", anyReason)
	case !held || len(spec.names)+len(spec.duplicated)+len(negs) > 0:
		return "" // Each NEG that holds the finalizer is checked as a leak.
	case slices.ContainsFunc(r.Compute.Zones, r.zoneUnreadable):
		return r.mustReport(s, "its finalizer waits for a failing zone", anyReason)
	case r.DropIn && spec.invalid && s.DeletionTimestamp == nil: // k8s-hybrid-neg-controller, run in place of towtank, stops at an invalid annotation.
		return ""
	default:
		return "it has no NEG and needs none, but still has its finalizer"
	}
}

// checkStatus requires the status annotation to name only the Service's own NEGs, and to omit no port or zone that it could list.
func (r *review) checkStatus(s *corev1.Service, spec serviceSpec) string {
	status := spec.status
	if status.malformed && !r.DropIn {
		return "its status cannot be read, but has been neither written anew nor removed"
	}
	if status.present && !status.malformed && !spec.deleting && len(status.negs())+len(status.others) == 0 {
		return "its status names no NEG, but has not been removed"
	}
	for _, id := range status.negs() {
		if level, _ := r.ownershipOf(s, id); level == foreign && !r.zoneUnreadable(id.Zone) {
			return fmt.Sprintf("its status names the NEG %s, which does not exist or is another's", id)
		}
	}
	lacks := func(zone, name string) bool {
		level, _ := r.ownershipOf(s, compute.Key{Zone: zone, Name: name})
		return level != owned || r.zoneUnreadable(zone)
	}
	fits := func(name string) bool {
		lacking := func(zone string) bool { return lacks(zone, name) }
		if len(status.names) == 0 {
			return len(check.Without(r.zones(), lacking)) > 0
		}
		return !slices.ContainsFunc(status.zones, lacking)
	}
	for _, port := range slices.Sorted(maps.Keys(spec.names)) {
		if _, listed := status.names[port]; !listed && fits(spec.names[port]) {
			return fmt.Sprintf("its status leaves out port %d, whose NEGs exist", port)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(spec.duplicated)) {
		if fits(name) {
			return fmt.Sprintf("its status gives no port the NEGs %s, which exist", name)
		}
	}
	names := slices.Collect(maps.Values(status.names))
	for _, zone := range r.zones() {
		if len(names) > 0 && !slices.Contains(status.zones, zone) && !slices.ContainsFunc(names, func(name string) bool { return lacks(zone, name) }) {
			return fmt.Sprintf("its status leaves out the zone %s, whose NEGs exist", zone)
		}
	}
	return ""
}

// checkHealthyTargets finds a Service's condition HealthyTargets that is missing, or has outlived its cause.
func (r *review) checkHealthyTargets(s *corev1.Service, spec serviceSpec) string {
	c := meta.FindStatusCondition(s.Status.Conditions, hybridneg.ConditionHealthyTargets)
	anyZoneFails := slices.ContainsFunc(r.Compute.Zones, r.zoneFails)
	if r.DropIn || anyZoneFails && c == nil {
		return ""
	}
	if c == nil {
		for _, name := range slices.Sorted(maps.Values(spec.names)) {
			emptied, sinceEdit := r.emptied(s, name)
			if sinceEdit {
				return fmt.Sprintf("its NEG %s has been emptied, but no condition says so", name)
			}
			// A detachment from before the Service's last edit, such as under an earlier owner, may be reported or not.
			r.undecided = r.undecided || emptied
		}
		return ""
	}
	named := check.Filter(slices.Sorted(maps.Values(spec.names)), func(name string) bool { return slices.Contains(strings.Fields(c.Message), name) })
	filled := func(neg ownedNEG) bool {
		return slices.Contains(named, neg.Name) && !r.zoneUnreadable(neg.Zone) && len(r.attached(neg.Key)) > 0
	}
	outlived := slices.ContainsFunc(r.byService[client.ObjectKeyFromObject(s)], filled)
	// Only NoTargets may last: a wait for replacement endpoints must end, even in a failing zone.
	if c.Reason != "NoTargets" || outlived || !anyZoneFails && len(named) == 0 {
		return fmt.Sprintf("its NEGs are as they should be, but it reports %s: %s", c.Reason, c.Message)
	}
	return ""
}

// emptied reports whether a Service's NEGs of one name are all empty, after a detachment that the running controller can know of;
// and whether that came after the Service's last edit.
func (r *review) emptied(s *corev1.Service, name string) (detached, sinceEdit bool) {
	service := client.ObjectKeyFromObject(s)
	for _, zone := range r.zones() {
		id := compute.Key{Zone: zone, Name: name}
		neg, exists := r.Compute.NEG(id)
		level, _ := r.ownershipOf(s, id)
		if !exists || level == foreign {
			continue
		}
		if level != owned || len(r.attached(id)) > 0 {
			return false, false
		}
		// A restarted controller can list the previous process's operations in Compute, until they expire.
		known := r.detachedAt[neg.ID]+r.Compute.Timing.Expiry > r.StartedAt()+check.DriftTime
		detached = detached || known && r.detachedAt[neg.ID] > 0
		sinceEdit = sinceEdit || known && r.detachedAt[neg.ID] > r.services[service].editedAt
	}
	return detached, sinceEdit
}
