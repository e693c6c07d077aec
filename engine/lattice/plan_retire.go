package lattice

import (
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// This file looks after the services that a route has, but no longer asks for. A service's DNS
// name and policies cannot be had back, so one is deleted at once only if its route is, or if it has never served.
//
// After a change of name, the old service is the new one's predecessor:
//
//  1. The new one gets target groups of its own, as a group can serve only one service.
//  2. Once it has its rules, its networks and healthy targets, the route's annotations and DNSEndpoint name it.
//  3. The predecessor serves on for the DNS record's time to live, and is then deleted.
//
// What only one of the two can have, an imported group or their domain in a network, is handed over just before step 2.

// otherServices divides the route's services, but for the current one, into those that stay for now and the rest.
func (p *planner) otherServices(current *service) (kept, unwanted []service) {
	detached := p.model.present && p.model.service == nil
	for _, s := range p.services {
		switch {
		case !p.opts.owns(p.model.sourceKey, s.tags) || current != nil && s.id == current.id:
		case p.serves && p.isLive(s), detached && s.status == types.ServiceStatusActive && !p.hasExpired(s, p.opts.Retention):
			kept = append(kept, s)
		default:
			unwanted = append(unwanted, s)
		}
	}
	return kept, unwanted
}

// unusedSince returns the time in a service's tag, or else the present.
func (p *planner) unusedSince(s service) (_ time.Time, tagged bool) {
	since, err := time.Parse(time.RFC3339, s.tags[appnet.UnusedSinceTag])
	if err != nil {
		return p.now.Truncate(time.Second), false
	}
	return since, true
}

func (p *planner) hasExpired(s service, keptFor time.Duration) bool {
	since, _ := p.unusedSince(s)
	return !p.now.Before(since.Add(keptFor))
}

// keepFor starts the time after which a service is deleted. That is in a tag, so that a restart does not start it again.
func (p *planner) keepFor(s service, keptFor time.Duration) {
	since, tagged := p.unusedSince(s)
	if !tagged {
		p.do(retag{arn: s.arn, subject: "service " + s.name, set: tags{appnet.UnusedSinceTag: since.UTC().Format(time.RFC3339)}})
	}
	p.standing = append(p.standing, s.assigned)
	p.expiry = reconciler.Earlier(p.expiry, since.Add(keptFor))
}

// planDetached takes the services of a route that no parent accepts off their networks.
func (p *planner) planDetached(kept []service) {
	for _, s := range kept {
		for _, a := range s.associations {
			if a.owner == p.opts.owner() {
				p.dissociate(s, a)
			}
		}
		p.keepFor(s, p.opts.Retention)
		p.retained = s.name
	}
}

func (p *planner) planPredecessors(predecessors []service) {
	if len(predecessors) == 0 {
		return
	}
	for _, s := range predecessors {
		p.planGuards(s)
	}
	ready := p.successorIsReady(predecessors)
	for _, s := range predecessors {
		switch {
		case !ready || p.handOver(s):
			p.standing = append(p.standing, s.assigned)
		case p.hasExpired(s, dnsTTL*time.Second):
			p.dismantle(s)
		default:
			p.keepFor(s, dnsTTL*time.Second)
		}
	}
	p.unready = p.unready || !ready
}

// successorIsReady reports whether the route's service lacks nothing but what its predecessor has to hand over.
func (p *planner) successorIsReady(predecessors []service) bool {
	if p.service == nil {
		return false
	}
	if p.service.arn == p.model.service.published {
		return true
	}
	if !p.done() || p.obstacle != nil || p.frozen {
		return false
	}
	for name := range p.unjoined {
		if slices.ContainsFunc(predecessors, func(s service) bool { return s.isIn(name) }) {
			return false
		}
	}
	for _, l := range p.service.listeners {
		for _, r := range append(l.byPriority(), rule{action: l.fallback}) {
			for _, id := range weighted(r.action) {
				if p.mayWait && p.healthOf(id).pending() {
					p.awaitTargets(id, "the last service serves on")
				}
			}
		}
	}
	return p.done()
}

// handOver makes a predecessor give up what its successor needs. It reports whether there is any such thing.
func (p *planner) handOver(s service) bool {
	found := false
	for _, a := range s.associations {
		if p.holders[networkDomain{a.network.id, p.service.domain}].id == s.id {
			p.dissociate(s, a)
			found = true
		}
	}
	if slices.ContainsFunc(p.importable, func(g group) bool { return g.usedBy(s.arn) }) {
		for _, l := range s.listeners {
			p.do(deleteListener{site{s.listing, l}})
		}
		p.await("service %s has yet to let go of an imported target group", s.name)
		found = true
	}
	return found
}

// dismantle deletes a service, after every association: any one would be in the way.
func (p *planner) dismantle(s service) {
	switch {
	case s.status == types.ServiceStatusCreateInProgress || s.status == types.ServiceStatusDeleteInProgress:
		p.await("service %s is %s", s.name, s.status)
	case len(s.associations) == 0:
		p.do(deleteService{s.listing})
	}
	for _, a := range s.associations {
		p.dissociate(s, a)
	}
}
