package invariant

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/fakes/compute"
)

// This file judges a NEG's passing from one Service to another. The controller's ConfigMap says
// that it has passed, so each write to that is checked against what the two Services ask for.

// takerIn returns the Service that a version of the ConfigMap, which may be nil, shows to have taken over a NEG.
func takerIn(adoptions *corev1.ConfigMap, id negID) (taker key, found bool) {
	if adoptions == nil {
		return key{}, false
	}
	service, _, found := strings.Cut(adoptions.Data[id.Zone+"."+id.Name], hybridneg.TakeoverSeparator)
	taker.Namespace, taker.Name, _ = strings.Cut(service, "/")
	return taker, found
}

// claimGiven says whose a NEG is under a version of the ConfigMap. No entry takes a NEG out of its cluster or namespace.
func (n *negs) claimGiven(neg compute.NEG, adoptions *corev1.ConfigMap) claim {
	made := n.claimOfMaker(neg)
	taker, found := takerIn(adoptions, neg.Key)
	if found && made.hold != foreign && taker.Namespace == made.service.Namespace {
		return claim{taker, firm}
	}
	return made
}

// takenOverFrom reports whether a NEG has passed to a Service other than the one given.
func (n *negs) takenOverFrom(service key, neg compute.NEG) bool {
	taker, found := takerIn(n.storedAdoptions(), neg.Key)
	return found && taker != service && n.claimOn(neg).service == taker
}

// asksFor reports whether a Service, which may be nil, wants NEGs of a name.
func (n *negs) asksFor(s *corev1.Service, name string) bool {
	if s == nil {
		return false
	}
	e := n.exposureOf(s)
	_, named := e.portOf(name)
	return named || e.disputed[name]
}

// keeps reports whether a Service, which may be nil, has not given up its NEGs of a name.
func (n *negs) keeps(s *corev1.Service, name string) bool {
	return n.asksFor(s, name) || s != nil && n.exposureOf(s).spares(name)
}

// mayTakeOver reports whether a Service asks for a NEG that another of its namespace has given up.
func (n *negs) mayTakeOver(s *corev1.Service, id negID) bool {
	neg, exists := n.Compute.NEG(id)
	if !exists || !n.asksFor(s, id.Name) {
		return false
	}
	c := n.claimOn(neg)
	return c.hold == firm && c.service.Namespace == s.Namespace && !n.keeps(n.service(c.service), id.Name)
}

// servedBy returns the Service whose requests a NEG carried at a time: its owner or, if that had given it up, one that waits to take it over.
func (n *negs) servedBy(neg compute.NEG, at time.Duration) key {
	owner := n.claimOn(neg).service
	if facts := n.services[owner]; facts != nil && facts.editedAt > at {
		return owner
	}
	for _, name := range sortedKeys(n.services) {
		if n.mayTakeOver(n.service(name), neg.Key) {
			return name
		}
	}
	return owner
}

// checkTakeovers judges a write to the ConfigMap. The old version may be nil.
func (n *negs) checkTakeovers(old, current *corev1.ConfigMap) *Violation {
	for _, neg := range n.Compute.NEGs() {
		before, wasTaken := takerIn(old, neg.Key)
		taker, found := takerIn(current, neg.Key)
		if !found || wasTaken && before == taker {
			continue
		}
		if broken := n.checkTakeover(neg, n.claimGiven(neg, old), taker); broken != nil {
			return broken
		}
	}
	return nil
}

func (n *negs) checkTakeover(neg compute.NEG, from claim, taker key) *Violation {
	if l, was := n.lost[neg.Key]; was && l.outside && l.at >= n.horizon() {
		return nil // It has been replaced since the controller looked.
	}
	unchanged := func(service key) bool {
		facts := n.services[service]
		return facts == nil || facts.editedAt < n.horizon()
	}
	subjects := []string{neg.Name, taker.String()}
	switch {
	case from.hold == foreign || from.service.Namespace != taker.Namespace:
		return violation(ForeignUntouched, subjects, "Service %s took over the NEG %s, which is not of its cluster and namespace", taker, neg.Key)
	case from.service != taker && unchanged(from.service) && n.keeps(n.service(from.service), neg.Name):
		return violation(ForeignUntouched, subjects, "Service %s took over the NEG %s, which Service %s has not given up", taker, neg.Key, from.service)
	case unchanged(taker) && !n.asksFor(n.service(taker), neg.Name):
		return violation(ForeignUntouched, subjects, "the NEG %s was given to Service %s, which does not ask for it", neg.Key, taker)
	}
	n.lost[neg.Key] = loss{service: from.service, at: n.Kernel.Elapsed()}
	return nil
}
