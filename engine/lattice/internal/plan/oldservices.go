package plan

import (
	"slices"
	"time"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/lattice/internal/action"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/inventory"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

// This file handles the services that a route has, but no longer asks for. A service's DNS name and policies
// cannot be restored, so it is deleted at once only if its route is deleted, or if it has never served.
//
// When the service's name changes:
//
//  1. The new service gets target groups of its own, as a group can serve only one service.
//  2. The old one gives up what only one of the two can have: an imported group, or their domain in a network.
//  3. Once the new one has its rules, its networks and healthy targets, the route's annotations and DNSEndpoint name it.
//  4. The old one serves on for the DNS record's time to live, and is then deleted.

// DNSTTL is the time to live of a route's DNS record.
const DNSTTL = 5 * time.Minute

// otherServices divides the route's services, except the current one, into those that stay for now and the rest.
func (p *planner) otherServices(current *api.Service) (kept, unwanted []api.Service) {
	detached := p.desired.Exists && p.desired.Service == nil
	for _, s := range p.Services {
		switch {
		case !p.owns(s) || current != nil && s.ID == current.ID:
		case p.WantsService && p.isLive(s), detached && s.Active() && !p.hasExpired(s, p.opts.Retention):
			kept = append(kept, s)
		default:
			unwanted = append(unwanted, s)
		}
	}
	return kept, unwanted
}

// unusedSince returns the time in a service's tag, or else the present.
func (p *planner) unusedSince(s api.Service) (_ time.Time, tagged bool) {
	since, err := time.Parse(time.RFC3339, s.Tags[appnet.UnusedSinceTag])
	if err != nil {
		return p.Now.Truncate(time.Second), false
	}
	return since, true
}

func (p *planner) hasExpired(s api.Service, retention time.Duration) bool {
	since, _ := p.unusedSince(s)
	return !p.Now.Before(since.Add(retention))
}

// keepFor starts the countdown to a service's deletion. Its start is in a tag, so that a restart does not reset it.
func (p *planner) keepFor(s api.Service, retention time.Duration) {
	since, tagged := p.unusedSince(s)
	if !tagged {
		p.do(action.Retag(s.ARN, "service "+s.Name, nil, model.Tags{appnet.UnusedSinceTag: since.UTC().Format(time.RFC3339)})...)
	}
	p.StayingDNSNames = append(p.StayingDNSNames, s.DNSName)
	p.DeleteAt = reconciler.Earlier(p.DeleteAt, since.Add(retention))
}

// planDetached takes the services of a route that no parent accepts out of their networks.
func (p *planner) planDetached(kept []api.Service) {
	for _, s := range kept {
		for _, a := range s.Associations {
			if a.ManagedBy == p.opts.ManagedBy() {
				p.dissociate(s, a)
			}
		}
		p.keepFor(s, p.opts.Retention)
		p.Detached = s.Name
	}
}

func (p *planner) planOldServices(old []api.Service) {
	if len(old) == 0 {
		return
	}
	for _, s := range old {
		p.closeBypasses(s)
	}
	ready := p.newServiceIsReady(old)
	for _, s := range old {
		switch {
		case !ready || p.handOver(s):
			p.StayingDNSNames = append(p.StayingDNSNames, s.DNSName)
		case p.hasExpired(s, DNSTTL):
			p.deleteService(s)
		default:
			p.keepFor(s, DNSTTL)
		}
	}
	p.Unpublished = p.Unpublished || !ready
}

// newServiceIsReady reports whether the route's service lacks nothing but what the old ones have to hand over.
func (p *planner) newServiceIsReady(old []api.Service) bool {
	switch {
	case p.Service == nil:
		return false
	case p.Service.ARN == p.desired.Service.PublishedARN:
		return true
	case !p.Done() || p.Blocker != nil || p.KeepsLiveRules:
		return false
	}
	for network := range p.JoinErrors {
		if slices.ContainsFunc(old, func(s api.Service) bool { return s.IsIn(network) }) {
			return false
		}
	}
	for _, l := range p.Service.Listeners {
		for _, r := range append(l.ByPriority(), api.Rule{Action: l.DefaultAction}) {
			for _, id := range api.ReceivingGroups(r.Action) {
				if p.MayWait && p.healthOf(id).mayBecomeHealthy() {
					p.awaitTargets(id, "the last service serves on")
				}
			}
		}
	}
	return p.Done()
}

// handOver makes an old service give up what the new one needs. It reports whether there is any such thing.
func (p *planner) handOver(old api.Service) (needed bool) {
	for _, a := range old.Associations {
		if p.DomainHolders[NetworkDomain{a.Network.ID, p.Service.Domain}].ID == old.ID {
			p.dissociate(old, a)
			needed = true
		}
	}
	if slices.ContainsFunc(p.ImportedGroups, func(g inventory.Group) bool { return g.UsedBy(old.ARN) }) {
		for _, l := range old.Listeners {
			p.do(action.DeleteListener(l))
		}
		p.await("service %s has yet to let go of an imported target group", old.Name)
		needed = true
	}
	return needed
}
