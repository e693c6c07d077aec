package plan

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/lattice/internal/action"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/inventory"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

// A resolvedRule is a desired rule, with the target group of each of its backends.
type resolvedRule struct {
	model.Rule
	groups  []inventory.Group
	weights []int32
}

// forwardTo returns the action that forwards to those of the rule's groups that pass a test.
func (r resolvedRule) forwardTo(test func(model.GroupSpec) bool) types.RuleAction {
	var groups []api.WeightedGroup
	for i, g := range r.groups {
		if test(g.GroupSpec) {
			groups = append(groups, api.WeightedGroup{ID: g.ID, Weight: r.weights[i]})
		}
	}
	return api.Forward(groups)
}

func notFound() types.RuleAction { return api.FixedResponse(http.StatusNotFound) }

// planListeners also resolves the ServiceImports, so it runs even before the service exists.
func (p *planner) planListeners() {
	rules, ready := p.resolveRules()
	switch {
	case p.Service == nil, p.desired.Kind == model.TLSRouteKind && (p.KeepsLiveRules || !ready):
	case p.desired.Kind == model.TLSRouteKind:
		p.planPassthrough(rules)
	case p.KeepsLiveRules:
		p.planPortsWithLiveRules()
	default:
		p.planPorts(p.desired.Service.Listeners, notFound(), func(l api.Listener) {
			p.do(action.SetDefaultAction(l, notFound())...)
			// Rules that fail closed get the room under the quota before any other new rule, and never wait for a target group.
			failClosedFirst := len(rules) > len(l.Rules) && p.hasBypass(l) && !p.opts.DryRun
			if ready && !failClosedFirst {
				p.planRules(l, p.keepRemovedRules(l, p.nextRules(l, rules)))
			} else {
				p.doFirst(func() { p.planRules(l, p.liveRulesFailingClosed(l)) })
			}
		})
	}
}

// planPorts deletes and creates listeners, and calls planListener for each that stays.
func (p *planner) planPorts(desired []model.ListenerSpec, defaultAction types.RuleAction, planListener func(api.Listener)) {
	live := p.Service.Listeners
	for _, l := range live {
		if !slices.Contains(desired, l.ListenerSpec) {
			p.do(action.DeleteListener(l))
		}
	}
	var creations []action.Action // They come last, so that a full quota of listeners holds up no rule.
	for _, spec := range desired {
		if i := slices.IndexFunc(live, func(l api.Listener) bool { return l.ListenerSpec == spec }); i >= 0 {
			planListener(live[i])
			continue
		}
		l := api.Listener{Service: p.Service.ServiceSummary, ListenerSpec: spec, DefaultAction: defaultAction}
		creations = append(creations, action.CreateListener(model.ListenerName(p.desired.Ref, spec), l, p.tags()))
	}
	p.do(creations...)
}

// planPassthrough is for a TLSRoute, whose one rule is its listeners' default action.
func (p *planner) planPassthrough(rules []resolvedRule) {
	var forward types.RuleAction
	if len(rules) > 0 {
		forward = rules[0].forwardTo(func(model.GroupSpec) bool { return true })
	}
	desired := p.desired.Service.Listeners
	if !api.IsForward(forward) || p.Service.Domain == "" {
		desired = nil
		p.Blocker = cmp.Or(p.Blocker, errors.New("a TLS listener needs a backend that is valid and has a weight"))
	}
	p.planPorts(desired, forward, func(l api.Listener) { p.do(action.SetDefaultAction(l, p.nextAction(l.DefaultAction, forward))...) })
}

// resolveRules returns the desired rules with their groups, and whether all of those are ready.
func (p *planner) resolveRules() (rules []resolvedRule, ready bool) {
	imported := p.resolveImports()
	ready = true
	for _, r := range p.desired.Service.Rules {
		resolved := resolvedRule{Rule: r}
		for _, b := range r.Backends {
			g, exists := p.chosen[b.Group]
			if b.Import != nil {
				g, exists = imported[*b.Import]
				if !exists {
					continue
				}
			}
			if !exists {
				g = inventory.Group{ID: "a new group for Service " + b.Group.Service.Name, GroupSpec: b.Group.GroupSpec}
			}
			ready = ready && exists && g.Ready() && g.Intent != inventory.Unwanted
			resolved.groups = append(resolved.groups, g)
			resolved.weights = append(resolved.weights, b.Weight)
		}
		rules = append(rules, resolved)
	}
	// No group ever gets ready in a dry run, which must still list each rule that would change.
	return rules, ready || p.opts.DryRun
}

// nextRules returns the rules that a listener is to have next.
func (p *planner) nextRules(l api.Listener, resolved []resolvedRule) (rules []api.Rule) {
	for _, r := range resolved {
		live, _ := l.RuleFor(r.Requests)
		next := r.forwardTo(l.CanForwardTo)
		if i := slices.IndexFunc(r.groups, func(g inventory.Group) bool { return !l.CanForwardTo(g.GroupSpec) }); i >= 0 {
			p.Omission = cmp.Or(p.Omission, needsHTTPS(r.groups[i], l))
			if api.IsForward(live.Action) && model.SameMatch(live.Match, r.Match) {
				next = live.Action
			}
		}
		if _, shadowed := (api.Listener{Rules: rules}).RuleFor(r.Requests); !shadowed {
			next = p.nextAction(live.Action, next)
		}
		rules = append(rules, api.Rule{Priority: r.Priority, Match: r.Match, Action: next})
	}
	return rules
}

func needsHTTPS(g inventory.Group, l api.Listener) *model.Problem {
	return model.Problemf(gateway.RouteReasonUnsupportedValue,
		"the %s target group %s needs an HTTPS listener, so port %d does not forward to it; attach the route to HTTPS listeners only, or set protocolVersion HTTP1 in the TargetGroupPolicy",
		g.Version, cmp.Or(g.Name, g.ID), l.Port)
}

// omitsLiveRule reports whether a match that is left out was to replace a live rule (one that is in Lattice now) that forwards.
// The requests of that rule would then fall through to another backend.
func (p *planner) omitsLiveRule(s api.Service) bool {
	for _, l := range s.Listeners {
		for _, m := range p.desired.Service.OmittedMatches {
			live, _ := l.RuleFor(m)
			stays := func(r model.Rule) bool { return model.SameMatch(r.Match, live.Match) }
			if api.IsForward(live.Action) && !slices.ContainsFunc(p.desired.Service.Rules, stays) {
				return true
			}
		}
	}
	return false
}

// planPortsWithLiveRules lets the ports follow the Gateway while the route is rejected. A new listener gets
// its rules from the listener that has the most, so that listener stays until another has all of its rules.
func (p *planner) planPortsWithLiveRules() {
	if len(p.Service.Listeners) == 0 {
		return
	}
	desired := p.desired.Service.Listeners
	isDesired := func(l api.Listener) bool { return slices.Contains(desired, l.ListenerSpec) }
	template := slices.MinFunc(p.Service.Listeners, func(a, b api.Listener) int {
		return cmp.Or(cmp.Compare(len(b.Rules), len(a.Rules)), model.TrueFirst(isDesired(a), isDesired(b)), cmp.Compare(a.Port, b.Port))
	})
	if !isDesired(template) {
		desired = append(without(desired, func(l model.ListenerSpec) bool { return l.Port == template.Port }), template.ListenerSpec)
	}
	p.planPorts(desired, notFound(), func(l api.Listener) {
		rules := p.liveRulesFailingClosed(l)
		if len(l.Rules) < len(template.Rules) {
			rules = p.liveRulesFailingClosed(template)
			for i := range rules {
				rules[i].Action = p.withoutUnreachableGroups(rules[i].Action, l)
			}
		}
		p.planRules(l, rules)
	})
}

// withoutUnreachableGroups returns an action without the groups that a listener cannot forward to.
func (p *planner) withoutUnreachableGroups(a types.RuleAction, l api.Listener) types.RuleAction {
	if !api.IsForward(a) {
		return a
	}
	return api.Forward(without(api.GroupsOf(a), func(weighted api.WeightedGroup) bool {
		g, known := p.groupByID(weighted.ID)
		return known && !l.CanForwardTo(g.GroupSpec)
	}))
}
