package plan

import (
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/lattice/internal/action"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

// This file denies the requests that an auth or custom filter was to check, as Lattice cannot run one,
// and those for a backend whose ReferenceGrant has gone. It applies to every service of the route, even if the route is rejected.
// A live rule or action is one that is in Lattice now.

func deny() types.RuleAction { return api.FixedResponse(http.StatusInternalServerError) }

func failsClosed(r model.Rule) bool { return r.FailClosed }

// denyForbiddenRequests makes live rules answer 500 where they must. The actions come before all others,
// and need no room under a quota. It updates the service to what it will be after them.
func (p *planner) denyForbiddenRequests(s *api.Service) (actions []action.Action) {
	if p.desired.Service == nil {
		return nil // No parent accepts the route, so its service is taken out of its networks instead.
	}
	var remaining []api.Listener
	for _, live := range s.Listeners {
		next := live
		if live.Protocol == types.ListenerProtocolTlsPassthrough {
			next.DefaultAction = p.withoutForbiddenGroups(live.DefaultAction)
			if !api.IsForward(next.DefaultAction) { // A TLS listener cannot answer 500.
				actions = append(actions, action.DeleteListener(live))
				continue
			}
			actions = append(actions, action.SetDefaultAction(live, next.DefaultAction)...)
		} else {
			next.Rules = p.rulesWithDenials(live)
			actions = append(actions, updateInBatches(live, live.ByPriority(), next.Rules)...)
		}
		remaining = append(remaining, next)
	}
	s.Listeners = remaining
	return actions
}

// rulesWithDenials changes only the actions of a listener's rules.
// If there is no room for a rule that fails closed, the rules that get its requests answer 500 in its place.
func (p *planner) rulesWithDenials(l api.Listener) []api.Rule {
	rules := l.ByPriority()
	for i, live := range rules {
		mustFailClosed := slices.ContainsFunc(p.desired.Service.Rules, func(r model.Rule) bool { return r.FailClosed && model.SameMatch(r.Match, live.Match) })
		rules[i].Action = p.withoutForbiddenGroups(live.Action)
		if mustFailClosed || p.NoRoomToFailClosed && p.bypassesFilter(l, live) {
			rules[i].Action = deny()
		}
	}
	return rules
}

// withoutForbiddenGroups returns a live action without the backends whose ReferenceGrant has gone.
func (p *planner) withoutForbiddenGroups(live types.RuleAction) types.RuleAction {
	lacksGrant := p.desired.Unresolved != nil && p.desired.Unresolved.Reason == string(gateway.RouteReasonRefNotPermitted)
	forbidden := func(g api.WeightedGroup) bool {
		// A group that belongs neither to the route nor to a valid ServiceImport belongs to a ServiceImport that was left out.
		_, known := p.groupByID(g.ID)
		return p.Forbidden.Has(g.ID) || lacksGrant && !known
	}
	if !slices.ContainsFunc(api.GroupsOf(live), forbidden) {
		return live
	}
	return api.Forward(without(api.GroupsOf(live), forbidden))
}

// bypassesFilter reports whether a live rule forwards some requests that belong to a rule which fails closed.
func (p *planner) bypassesFilter(l api.Listener, live api.Rule) bool {
	if !api.IsForward(live.Action) || !slices.ContainsFunc(p.desired.Service.Rules, failsClosed) {
		return false
	}
	requests, known := model.MatchFromLattice(live.Match)
	for _, r := range p.desired.Service.Rules {
		if !r.FailClosed && model.SameMatch(r.Match, live.Match) {
			return false // The route puts it before the remaining rules.
		}
		if !r.FailClosed || known && !requests.Overlaps(r.Requests) {
			continue
		}
		first, found := l.RuleFor(r.Requests)
		if !found || live.Priority <= first.Priority {
			return true
		}
	}
	return false
}

// hasBypass reports whether a listener forwards any request that an auth or custom filter was to check.
func (p *planner) hasBypass(l api.Listener) bool {
	return slices.ContainsFunc(l.Rules, func(live api.Rule) bool { return p.bypassesFilter(l, live) })
}

// closeBypasses gives an old service the rules that fail closed.
func (p *planner) closeBypasses(old api.Service) {
	for _, l := range old.Listeners {
		if p.hasBypass(l) {
			p.ClosesBypass = true
			p.doFirst(func() { p.planRules(l, p.liveRulesFailingClosed(l)) })
		}
	}
}

// liveRulesFailingClosed returns a listener's live rules, plus a 500 for each desired rule that fails closed.
// Each of those comes before all live rules, except the ones that the route puts before it.
func (p *planner) liveRulesFailingClosed(l api.Listener) []api.Rule {
	rest := l.ByPriority()
	for i := range rest {
		rest[i].ID = ""
	}
	desired := p.desired.Service.Rules
	for len(desired) > 0 && !desired[len(desired)-1].FailClosed {
		desired = desired[:len(desired)-1]
	}
	if len(desired) == 0 || len(rest) == 0 {
		return rest
	}
	var first []api.Rule
	for _, r := range desired {
		i := slices.IndexFunc(rest, func(live api.Rule) bool { return model.SameMatch(live.Match, r.Match) })
		switch {
		case r.FailClosed:
			first = append(first, api.Rule{Match: r.Match, Action: deny()})
		case i >= 0:
			first = append(first, rest[i])
		}
		if i >= 0 {
			rest = slices.Delete(rest, i, i+1)
		}
	}
	all := slices.Concat(first, rest)
	for i := range all {
		all[i].Priority = int32(i + 1)
	}
	return all
}
