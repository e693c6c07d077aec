package invariants

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// This file checks takeovers, in which a NEG passes from one Service to another. The controller records
// them in a ConfigMap, so each write to the ConfigMap is checked against what the two Services ask for.

// newOwnerIn returns the Service that a version of the ConfigMap, which may be nil, shows to have taken over a NEG.
func newOwnerIn(adoptions *corev1.ConfigMap, id compute.Key) (newOwner client.ObjectKey, found bool) {
	if adoptions == nil {
		return client.ObjectKey{}, false
	}
	service, _, found := strings.Cut(adoptions.Data[id.Zone+"."+id.Name], hybridneg.TakeoverSeparator)
	newOwner.Namespace, newOwner.Name, _ = strings.Cut(service, "/")
	return newOwner, found
}

// ownerGiven returns a NEG's owner according to a version of the ConfigMap. No entry can move a NEG out of its cluster or namespace.
func (d *domain) ownerGiven(neg compute.NEG, adoptions *corev1.ConfigMap) owner {
	made := d.originalOwner(neg)
	newOwner, found := newOwnerIn(adoptions, neg.Key)
	if found && made.ownership != foreign && newOwner.Namespace == made.service.Namespace {
		return owner{newOwner, owned}
	}
	return made
}

// takenOverFrom reports whether a NEG has passed to a Service other than the one given.
func (d *domain) takenOverFrom(service client.ObjectKey, neg compute.NEG) bool {
	newOwner, found := newOwnerIn(d.storedAdoptions(), neg.Key)
	return found && newOwner != service && d.ownerOf(neg).service == newOwner
}

// asksFor reports whether a Service, which may be nil, wants NEGs of a name.
func (d *domain) asksFor(s *corev1.Service, name string) bool {
	if s == nil {
		return false
	}
	spec := d.specOf(s)
	_, named := spec.portOf(name)
	return named || spec.duplicated[name]
}

// keeps reports whether a Service, which may be nil, has not given up its NEGs of a name.
func (d *domain) keeps(s *corev1.Service, name string) bool {
	return d.asksFor(s, name) || s != nil && d.specOf(s).leavesAlone(name)
}

// mayTakeOver reports whether a Service asks for a NEG that another Service of its namespace has given up.
func (d *domain) mayTakeOver(s *corev1.Service, id compute.Key) bool {
	neg, exists := d.Compute.NEG(id)
	if !exists || !d.asksFor(s, id.Name) {
		return false
	}
	o := d.ownerOf(neg)
	return o.ownership == owned && o.service.Namespace == s.Namespace && !d.keeps(d.service(o.service), id.Name)
}

// servedBy returns the Service whose requests a NEG carried at a time: its owner or,
// if the owner had given it up, a Service that waits to take it over.
func (d *domain) servedBy(neg compute.NEG, at time.Duration) client.ObjectKey {
	current := d.ownerOf(neg).service
	if history := d.services[current]; history != nil && history.editedAt > at {
		return current
	}
	for _, name := range check.SortedKeys(d.services) {
		if d.mayTakeOver(d.service(name), neg.Key) {
			return name
		}
	}
	return current
}

// checkTakeovers checks a write to the ConfigMap. The old version may be nil.
func (d *domain) checkTakeovers(old, current *corev1.ConfigMap) *check.Violation {
	for _, neg := range d.Compute.NEGs() {
		before, wasTaken := newOwnerIn(old, neg.Key)
		newOwner, found := newOwnerIn(current, neg.Key)
		if !found || wasTaken && before == newOwner {
			continue
		}
		if violation := d.checkTakeover(neg, d.ownerGiven(neg, old), newOwner); violation != nil {
			return violation
		}
	}
	return nil
}

func (d *domain) checkTakeover(neg compute.NEG, from owner, newOwner client.ObjectKey) *check.Violation {
	if former, was := d.formerOwners[neg.Key]; was && former.byOthers && former.at >= d.OldestRead() {
		return nil // Someone else has changed or replaced the NEG since the controller read it.
	}
	subjects := []string{neg.Name, newOwner.String()}
	switch {
	case from.ownership == foreign || from.service.Namespace != newOwner.Namespace:
		return check.ForeignUntouched.Violated(subjects, "Service %s took over the NEG %s, which is not of its cluster and namespace", newOwner, neg.Key)
	case from.service != newOwner && !d.recentlyEdited(from.service) && d.keeps(d.service(from.service), neg.Name):
		return check.ForeignUntouched.Violated(subjects, "Service %s took over the NEG %s, which Service %s has not given up", newOwner, neg.Key, from.service)
	case !d.recentlyEdited(newOwner) && !d.asksFor(d.service(newOwner), neg.Name):
		return check.ForeignUntouched.Violated(subjects, "the NEG %s was given to Service %s, which does not ask for it", neg.Key, newOwner)
	}
	d.formerOwners[neg.Key] = formerOwner{service: from.service, at: d.Kernel.Elapsed()}
	return nil
}
