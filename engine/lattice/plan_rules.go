package lattice

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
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
		if !ready {
			return
		} else if len(rules) > 0 && isForward(rules[0].action) && s.domain != "" {
			fallback, rules = rules[0].action, nil
		} else {
			asked, p.obstacle = nil, cmp.Or(p.obstacle, errors.New("a TLS listener needs a backend that is valid and has a weight"))
		}
	}
	for _, l := range s.listeners {
		if !slices.Contains(asked, l.listenerModel) {
			p.do(deleteListener{site{s.listing, l}})
		}
	}
	for _, m := range asked {
		i := slices.IndexFunc(s.listeners, func(l listener) bool { return l.listenerModel == m })
		if i < 0 {
			p.do(createListener{s.listing, listenerName(p.model.key, m), m, fallback, p.model.tags.with(p.opts.mark())})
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
}

// wantedRules returns the model's rules with their actions, and whether all of their groups are ready.
func (p *planner) wantedRules() (rules []rule, ready bool) {
	imported := map[importModel]group{}
	for _, m := range p.model.imports() {
		g, invalid := m.choose(p.importable, p.model.kind, ptr.Deref(p.service, service{}).arn)
		if invalid != nil {
			p.lacks, p.unresolved = true, cmp.Or(p.unresolved, invalid)
		} else if imported[m] = g; !g.ready() {
			p.await("the imported target group %s is not ready", g.name)
		}
	}
	ready = true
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
// can be rewritten, change at one instant; new ones then go straight to their places.
func (p *planner) planRules(at site, asked []rule) {
	asked, spare := slices.Clone(asked), slices.Clone(at.listener.rules)
	slices.SortFunc(spare, func(a, b rule) int { return cmp.Compare(a.priority, b.priority) })
	var changes []rule
	reuse := func(fits func(have, want rule) bool) {
		for i, want := range asked {
			if j := slices.IndexFunc(spare, func(have rule) bool { return fits(have, want) }); j >= 0 && want.id == "" {
				if asked[i].id = spare[j].id; spare[j].String() != want.String() {
					changes = append(changes, asked[i])
				}
				spare = slices.Delete(spare, j, j+1)
			}
		}
	}
	reuse(func(have, want rule) bool { return describeMatch(have.match) == describeMatch(want.match) })
	reuse(func(_, _ rule) bool { return true })
	places := map[int32]string{}
	for _, r := range at.listener.rules {
		places[r.priority] = r.id
	}
	for _, r := range spare {
		p.do(deleteRule{at, r})
		delete(places, r.priority)
	}
	for _, batch := range batches(changes, places) {
		p.do(updateRules{at, batch})
	}
	for _, r := range asked {
		if r.id == "" {
			p.do(createRule{at, r, p.model.tags.with(p.opts.mark())})
		}
	}
}

// batches splits more changes than one call takes, which a raised quota allows, so that
// each finds its priority free. places holds the id of the rule at each priority.
func batches(changes []rule, places map[int32]string) (all [][]rule) {
	for len(changes) > maxBatch {
		i := slices.IndexFunc(changes, func(r rule) bool { return cmp.Or(places[r.priority], r.id) == r.id })
		step := changes[max(i, 0)]
		if i >= 0 {
			changes = slices.Delete(changes, i, i+1)
		} else {
			// They are all in each other's way, so one steps aside.
			j := slices.IndexFunc(changes, func(r rule) bool { return r.id == places[step.priority] })
			if j < 0 {
				break // A stale read showed two rules in one place. The call will fail, and the next pass know better.
			}
			step = changes[j]
			for step.priority = maxPriority; places[step.priority] != "" || slices.ContainsFunc(changes, func(r rule) bool { return r.priority == step.priority }); {
				step.priority--
			}
		}
		maps.DeleteFunc(places, func(_ int32, id string) bool { return id == step.id })
		places[step.priority], all = step.id, append(all, []rule{step})
	}
	return slices.AppendSeq(all, slices.Chunk(changes, maxBatch))
}
