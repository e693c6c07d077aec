package lattice

import (
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
)

// This file turns away the requests that a filter guards, or that a ReferenceGrant no longer allows.
// That comes before all other changes, on every service of the route, and needs no room under a quota.

// close returns what makes a service's live rules answer 500 where they must. It leaves the service as it will then be.
func (p *planner) close(s *service) (closures []action) {
	var staying []listener
	for _, l := range s.listeners {
		at := site{s.listing, l}
		if l.protocol != types.ListenerProtocolTlsPassthrough {
			l.rules = p.closedRules(l)
			for _, batch := range batches(at.listener.byPriority(), l.rules) {
				closures = append(closures, updateRules{at, batch})
			}
			staying = append(staying, l)
			continue
		}
		l.fallback = p.permitted(l.fallback)
		if !isForward(l.fallback) { // A TLS listener cannot answer 500.
			closures = append(closures, deleteListener{at})
			continue
		}
		if describeAction(l.fallback) != describeAction(at.listener.fallback) {
			closures = append(closures, setFallback{at, l.fallback})
		}
		staying = append(staying, l)
	}
	s.listeners = staying
	return closures
}

// closedRules returns a listener's own rules. If there is no room for a guarded rule, those that take its requests answer for it.
func (p *planner) closedRules(l listener) []rule {
	rules := l.byPriority()
	for i, live := range rules {
		guards := func(r ruleModel) bool { return r.guarded && sameMatch(r.match, live.match) }
		rules[i].action = p.permitted(live.action)
		if slices.ContainsFunc(p.model.service.rules, guards) || p.noRoomForGuards && p.skipsFilter(l, live) {
			rules[i].action = fixedResponse(http.StatusInternalServerError)
		}
	}
	return rules
}

// skipsFilter reports whether a live rule forwards some requests that the model gives to a guarded rule.
func (p *planner) skipsFilter(l listener, live rule) bool {
	isGuarded := func(r ruleModel) bool { return r.guarded }
	if !isForward(live.action) || !slices.ContainsFunc(p.model.service.rules, isGuarded) {
		return false
	}
	own, known := matchFromLattice(live.match)
	for _, r := range p.model.service.rules {
		if !r.guarded && sameMatch(r.match, live.match) {
			return false // It is to come before the rest.
		}
		if !r.guarded || known && !own.overlaps(r.requests) {
			continue
		}
		first, found := l.ruleFor(r.requests)
		if !found || live.priority <= first.priority {
			return true
		}
	}
	return false
}

func (p *planner) listenerSkipsFilter(l listener) bool {
	return slices.ContainsFunc(l.rules, func(live rule) bool { return p.skipsFilter(l, live) })
}

// planGuards gives a service that is only being kept the guarded rules that it lacks.
func (p *planner) planGuards(s service) {
	for _, l := range s.listeners {
		if p.listenerSkipsFilter(l) {
			p.guarding = true
			p.doFirst(func() { p.planRules(site{s.listing, l}, p.heldRules(l)) })
		}
	}
}

// permitted returns a live action without the backends whose ReferenceGrant has gone.
func (p *planner) permitted(action types.RuleAction) types.RuleAction {
	lacksGrant := p.model.unresolved != nil && p.model.unresolved.reason == gateway.RouteReasonRefNotPermitted
	forbidden := func(s types.WeightedTargetGroup) bool {
		is := func(g group) bool { return g.id == *s.TargetGroupIdentifier }
		// A group that is neither the route's own nor that of a valid import is that of an import which was left out.
		return p.forbidden.Has(*s.TargetGroupIdentifier) || lacksGrant && !slices.ContainsFunc(p.groups, is) && !slices.ContainsFunc(p.importable, is)
	}
	shares := sharesOf(action)
	if !slices.ContainsFunc(shares, forbidden) {
		return action
	}
	return forward(slices.DeleteFunc(shares, forbidden))
}
