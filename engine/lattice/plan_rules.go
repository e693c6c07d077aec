package lattice

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"k8s.io/utils/ptr"
)

// maxBatch is the most rules that change at one instant.
const maxBatch = 10

// planListeners also resolves the imports, so it runs before the service is there.
func (p *planner) planListeners() {
	rules, ready := p.wantedRules()
	s := p.service
	if s == nil {
		return
	}
	asked := p.model.service.listeners
	fallback := fixedResponse(http.StatusNotFound)
	if p.model.kind == tlsRoute {
		switch {
		case !ready:
			return
		case len(rules) > 0 && isForward(rules[0].action) && s.domain != "":
			fallback, rules = rules[0].action, nil
		default:
			asked, p.obstacle = nil, cmp.Or(p.obstacle, errors.New("a TLS listener needs a backend that is valid and has a weight"))
		}
	}
	for _, l := range s.listeners {
		if !slices.Contains(asked, l.listenerModel) {
			p.do(deleteListener{site{s.listing, l}})
		}
	}
	var creations []action // They come last, so that a full quota holds up no rule.
	for _, m := range asked {
		i := slices.IndexFunc(s.listeners, func(l listener) bool { return l.listenerModel == m })
		if i < 0 {
			creations = append(creations, createListener{s.listing, listenerName(p.model.key, m), m, fallback, p.model.tags.with(p.opts.mark())})
			continue
		}
		at := site{s.listing, s.listeners[i]}
		if describeAction(at.listener.fallback) != describeAction(fallback) {
			p.do(setFallback{at, fallback})
		}
		if ready {
			p.planRules(at, rules)
		}
	}
	p.do(creations...)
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

// wantedRules returns the model's rules with their actions, and whether all of their groups are ready.
func (p *planner) wantedRules() (rules []rule, ready bool) {
	imported, ready := p.resolveImports(), true
	for _, r := range p.model.service.rules {
		var shares []types.WeightedTargetGroup
		for _, s := range r.shares {
			g, exists := p.chosen[s.group]
			if s.imported != nil {
				if g, exists = imported[*s.imported]; !exists {
					continue
				}
			}
			ready = ready && exists && g.ready() && g.claim != retired
			shares = append(shares, types.WeightedTargetGroup{TargetGroupIdentifier: &g.id, Weight: new(s.weight)})
		}
		rules = append(rules, rule{priority: r.priority, match: r.match, action: forward(shares)})
	}
	return rules, ready
}

// forward adds up the weights of a group that is named twice, and scales weights that are beyond Lattice.
func forward(shares []types.WeightedTargetGroup) types.RuleAction {
	var merged []types.WeightedTargetGroup
	var heaviest int32
	for _, s := range shares {
		i := slices.IndexFunc(merged, func(m types.WeightedTargetGroup) bool { return *m.TargetGroupIdentifier == *s.TargetGroupIdentifier })
		if i < 0 {
			i, merged = len(merged), append(merged, types.WeightedTargetGroup{TargetGroupIdentifier: s.TargetGroupIdentifier, Weight: new(int32)})
		}
		*merged[i].Weight += *s.Weight
		heaviest = max(heaviest, *merged[i].Weight)
	}
	if heaviest == 0 {
		return fixedResponse(http.StatusInternalServerError)
	}
	for _, m := range merged {
		if heaviest > maxWeight && *m.Weight > 0 {
			*m.Weight = max(int32((int64(*m.Weight)*maxWeight+int64(heaviest)/2)/int64(heaviest)), 1)
		}
	}
	return &types.RuleActionMemberForward{Value: types.ForwardAction{TargetGroups: merged}}
}

func fixedResponse(status int32) types.RuleAction {
	return &types.RuleActionMemberFixedResponse{Value: types.FixedResponseAction{StatusCode: &status}}
}

func isForward(a types.RuleAction) bool {
	_, is := a.(*types.RuleActionMemberForward)
	return is
}

// describeAction gives equal actions, and only those, equal texts.
func describeAction(action types.RuleAction) string {
	switch a := action.(type) {
	case *types.RuleActionMemberFixedResponse:
		return fmt.Sprint("answer ", aws.ToInt32(a.Value.StatusCode))
	case *types.RuleActionMemberForward:
		var shares []string
		for _, s := range a.Value.TargetGroups {
			shares = append(shares, fmt.Sprintf("%s (%d)", path.Base(aws.ToString(s.TargetGroupIdentifier)), ptr.Deref(s.Weight, 100)))
		}
		slices.Sort(shares)
		return "forward to " + strings.Join(shares, ", ")
	default:
		return "an unknown action"
	}
}

func (r rule) String() string {
	return fmt.Sprintf("%d: if %s, %s", r.priority, describeMatch(r.match), describeAction(r.action))
}

// planRules never puts two rules in the wrong order. Those that stay, and those that
// can be rewritten, change at one instant; new ones go straight to their places, as early as they can.
func (p *planner) planRules(at site, asked []rule) {
	have := slices.SortedFunc(slices.Values(at.listener.rules), func(a, b rule) int { return cmp.Compare(a.priority, b.priority) })
	asked, spare := slices.Clone(asked), slices.Clone(have)
	reuse := func(fits func(have, want rule) bool) {
		for i, want := range asked {
			if j := slices.IndexFunc(spare, func(have rule) bool { return fits(have, want) }); j >= 0 && want.id == "" {
				asked[i].id = spare[j].id
				spare = slices.Delete(spare, j, j+1)
			}
		}
	}
	reuse(func(have, want rule) bool { return describeMatch(have.match) == describeMatch(want.match) })
	reuse(func(_, _ rule) bool { return true })
	for _, r := range spare {
		p.do(deleteRule{at, r})
		have = slices.DeleteFunc(have, func(kept rule) bool { return kept.id == r.id })
	}
	kept := slices.DeleteFunc(slices.Clone(asked), func(r rule) bool { return r.id == "" })
	var late []action
	for _, r := range asked {
		switch creation := (createRule{at, r, p.model.tags.with(p.opts.mark())}); {
		case r.id != "":
		case fitsAlready(r, have, kept):
			p.do(creation)
		default:
			late = append(late, creation)
		}
	}
	for _, batch := range batches(have, kept) {
		p.do(updateRules{at, batch})
	}
	p.do(late...)
}

// fitsAlready reports whether a new rule's place is free, and in the right order, before the others have changed.
func fitsAlready(r rule, have, want []rule) bool {
	return len(have) <= maxBatch && !slices.ContainsFunc(have, func(now rule) bool {
		later := want[slices.IndexFunc(want, func(w rule) bool { return w.id == now.id })]
		return cmp.Compare(now.priority, r.priority) != cmp.Compare(later.priority, r.priority)
	})
}

// batches takes a listener from the rules that it has to the wanted ones of the same ids, both by priority.
//
// More changes than one call takes, which a raised quota allows, could be in each other's way, or
// pass each other. So all rules move to the far end, come back to the near end in their new order,
// and then spread out. Each finds its place free, and passes only those that it is meant to.
func batches(have, want []rule) (all [][]rule) {
	now := map[string]string{}
	for _, r := range have {
		now[r.id] = r.String()
	}
	changed := func(rules []rule) []rule {
		return slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return now[r.id] == r.String() })
	}
	stages := [][]rule{want}
	if len(changed(want)) > maxBatch {
		far, near, spread := slices.Clone(have), slices.Clone(want), slices.Clone(want)
		slices.Reverse(far)
		slices.Reverse(spread)
		for i := range want {
			far[i].priority, near[i].priority = maxPriority-int32(i), int32(i+1)
		}
		stages = [][]rule{far, near, spread}
	}
	for _, stage := range stages {
		all = slices.AppendSeq(all, slices.Chunk(changed(stage), maxBatch))
		for _, r := range stage {
			now[r.id] = r.String()
		}
	}
	return all
}
