package lattice

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"k8s.io/utils/ptr"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
)

// A resolvedRule is a rule of the model, with the groups that its shares stand for.
type resolvedRule struct {
	ruleModel
	// groups are in the order of weights.
	groups  []group
	weights []int32
}

// planListeners also resolves the imports, so it runs before the service is there.
func (p *planner) planListeners() {
	rules, ready := p.resolveRules()
	switch {
	case p.service == nil, p.model.kind == tlsRoute && (p.frozen || !ready):
	case p.model.kind == tlsRoute:
		p.planPassthrough(rules)
	case p.frozen:
		p.planFrozenListeners()
	default:
		p.planPorts(p.model.service.listeners, fixedResponse(http.StatusNotFound), func(at site) {
			p.planFallback(at, fixedResponse(http.StatusNotFound))
			// Guarded rules get the room that is left before any other new rule does.
			guardsFirst := len(rules) > len(at.listener.rules) && p.listenerSkipsFilter(at.listener) && !p.opts.DryRun
			if ready && !guardsFirst {
				p.planRules(at, p.keepDeparting(at.listener, p.rulesOn(at.listener, rules)))
			} else {
				p.doFirst(func() { p.planRules(at, p.heldRules(at.listener)) }) // It must not wait for a group that cannot be made.
			}
		})
	}
}

// planPorts deletes and creates listeners, and has each that stays planned.
func (p *planner) planPorts(asked []listenerModel, fallback types.RuleAction, planListener func(site)) {
	s := p.service
	for _, l := range s.listeners {
		if !slices.Contains(asked, l.listenerModel) {
			p.do(deleteListener{site{s.listing, l}})
		}
	}
	var creations []action // They come last, so that a full quota holds up no rule.
	for _, m := range asked {
		if i := slices.IndexFunc(s.listeners, func(l listener) bool { return l.listenerModel == m }); i >= 0 {
			planListener(site{s.listing, s.listeners[i]})
		} else {
			creations = append(creations, createListener{s.listing, listenerName(p.model.key, m), m, fallback, p.model.tags.with(p.opts.mark())})
		}
	}
	p.do(creations...)
}

func (p *planner) planFallback(at site, action types.RuleAction) {
	if describeAction(at.listener.fallback) != describeAction(action) {
		p.do(setFallback{at, action})
	}
}

// planPassthrough is for a TLSRoute, whose one rule is its listeners' default action.
func (p *planner) planPassthrough(rules []resolvedRule) {
	var action types.RuleAction
	if len(rules) > 0 {
		action = forward(rules[0].sharesWhere(func(group) bool { return true }))
	}
	asked := p.model.service.listeners
	if !isForward(action) || p.service.domain == "" {
		asked = nil
		p.obstacle = cmp.Or(p.obstacle, errors.New("a TLS listener needs a backend that is valid and has a weight"))
	}
	p.planPorts(asked, action, func(at site) { p.planFallback(at, p.move(at.listener.fallback, action)) })
}

// resolveImports returns the groups of those that have one.
func (p *planner) resolveImports() map[importModel]group {
	imported := map[importModel]group{}
	for _, m := range p.model.imports() {
		g, invalid := m.choose(p.importable, p.model.kind, ptr.Deref(p.service, service{}).arn)
		if invalid != nil {
			p.lacks, p.unresolved = true, cmp.Or(p.unresolved, invalid)
			continue
		}
		imported[m] = g
		if p.serves && !g.ready() {
			p.await("the imported target group %s is not ready", g.name)
		}
	}
	return imported
}

// resolveRules returns the model's rules with their groups, and whether all of those are ready.
func (p *planner) resolveRules() (rules []resolvedRule, ready bool) {
	imported := p.resolveImports()
	ready = true
	for _, r := range p.model.service.rules {
		resolved := resolvedRule{ruleModel: r}
		for _, s := range r.shares {
			g, exists := p.chosen[s.group]
			if s.imported != nil {
				g, exists = imported[*s.imported]
				if !exists {
					continue
				}
			}
			if !exists {
				g = group{id: "a new group for Service " + s.group.service.Name, shape: s.group.shape}
			}
			ready = ready && exists && g.ready() && g.claim != retired
			resolved.groups = append(resolved.groups, g)
			resolved.weights = append(resolved.weights, s.weight)
		}
		rules = append(rules, resolved)
	}
	// No group ever gets ready in a dry run, which is still to list each rule that would change.
	return rules, ready || p.opts.DryRun
}

func (r resolvedRule) sharesWhere(test func(group) bool) (shares []types.WeightedTargetGroup) {
	for i, g := range r.groups {
		if test(g) {
			shares = append(shares, shareOf(g.id, r.weights[i]))
		}
	}
	return shares
}

// rulesOn returns the rules that a listener is to have next.
func (p *planner) rulesOn(l listener, resolved []resolvedRule) []rule {
	rules := make([]rule, len(resolved))
	for i, r := range resolved {
		live, _ := l.ruleFor(r.requests)
		action := forward(r.sharesWhere(func(g group) bool { return l.canForwardTo(g.shape) }))
		if unfit := slices.IndexFunc(r.groups, func(g group) bool { return !l.canForwardTo(g.shape) }); unfit >= 0 {
			p.omission = cmp.Or(p.omission, needsHTTPS(r.groups[unfit], l))
			if isForward(live.action) && sameMatch(live.match, r.match) {
				action = live.action
			}
		}
		if _, shadowed := (listener{rules: rules[:i]}).ruleFor(r.requests); !shadowed {
			action = p.move(live.action, action)
		}
		rules[i] = rule{priority: r.priority, match: r.match, action: action}
	}
	return rules
}

func needsHTTPS(g group, l listener) *cause {
	return because(gateway.RouteReasonUnsupportedValue,
		"the %s target group %s needs an HTTPS listener, so port %d does not forward to it; attach the route to HTTPS listeners only, or set protocolVersion HTTP1 in the TargetGroupPolicy",
		g.version, cmp.Or(g.name, g.id), l.port)
}
