package plan

import (
	"cmp"
	"slices"

	"github.com/towtank/towtank/engine/lattice/internal/action"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

// maxBatch is the most rules that Lattice changes at one instant.
const maxBatch = 10

// planRules takes a listener to the desired rules, without ever having two in the wrong order. Rules that stay,
// and those that can be rewritten, change at one instant.
// Creations come first, so a full quota leaves the live rules (those in Lattice now) as they are.
func (p *planner) planRules(l api.Listener, desired []api.Rule) {
	live := l.ByPriority()
	spare := slices.Clone(live)
	desired = slices.Clone(desired)
	reuse := func(fits func(live, desired api.Rule) bool) {
		for i, d := range desired {
			if j := slices.IndexFunc(spare, func(live api.Rule) bool { return fits(live, d) }); j >= 0 && d.ID == "" {
				desired[i].ID = spare[j].ID
				spare = slices.Delete(spare, j, j+1)
			}
		}
	}
	reuse(func(live, desired api.Rule) bool { return model.SameMatch(live.Match, desired.Match) })
	reuse(func(_, _ api.Rule) bool { return true })
	if len(spare) > 0 {
		p.planWithDeletions(l, desired, spare)
		return
	}
	kept := without(desired, func(r api.Rule) bool { return r.ID == "" })
	added := without(desired, func(r api.Rule) bool { return r.ID != "" })
	if !p.opts.DryRun && slices.ContainsFunc(added, func(r api.Rule) bool { return !fitsAlready(r, live, kept) }) {
		p.planPlaceholders(l, added)
		return
	}
	for _, r := range added {
		p.do(action.CreateRule(l, r, p.tags(), p.Now))
	}
	p.do(updateInBatches(l, live, kept)...)
}

// planWithDeletions deletes the spare rules last if it can, after an update has put them behind the others. If they went
// first, their requests would fall through to a rule that has yet to change, and a group that only they name would lose its health.
func (p *planner) planWithDeletions(l api.Listener, desired, spare []api.Rule) {
	var deletions []action.Action
	for _, r := range spare {
		deletions = append(deletions, action.DeleteRule(l, r))
	}
	var last int32
	if len(desired) > 0 {
		last = desired[len(desired)-1].Priority
	}
	live := l.ByPriority()
	staying := without(live, func(r api.Rule) bool {
		return slices.ContainsFunc(spare, func(s api.Rule) bool { return s.ID == r.ID })
	})
	updates := updateInBatches(l, staying, desired)
	if !p.MayWait || len(updates) == 0 || len(live) > maxBatch || int(last)+len(spare) > model.MaxPriority {
		p.do(deletions...)
		p.do(updates...)
		return
	}
	for i := range spare {
		spare[i].Priority = last + int32(i+1)
	}
	p.do(updateInBatches(l, live, slices.Concat(desired, spare))...)
	p.do(deletions...)
}

// planPlaceholders creates new rules whose priorities are still taken. They come behind the others, and treat their
// requests as the listener already does. So nothing changes until the next plan updates all rules together.
func (p *planner) planPlaceholders(l api.Listener, added []api.Rule) {
	priority := int32(model.MaxPriority)
	for _, r := range added {
		for slices.ContainsFunc(l.Rules, func(live api.Rule) bool { return live.Priority == priority }) {
			priority--
		}
		placeholder := api.Rule{Priority: priority, Match: r.Match, Action: notFound()}
		requests, _ := model.MatchFromLattice(r.Match) // At worst it is wider than the rule's own match.
		if live, found := l.RuleFor(requests); found {
			placeholder.Action = live.Action
		}
		p.do(action.CreateRule(l, placeholder, p.tags(), p.Now))
		priority--
	}
}

// fitsAlready reports whether a new rule's priority is free, and in the right order, before the others have changed.
func fitsAlready(r api.Rule, live, desired []api.Rule) bool {
	return len(live) <= maxBatch && !slices.ContainsFunc(live, func(now api.Rule) bool {
		later := desired[slices.IndexFunc(desired, func(d api.Rule) bool { return d.ID == now.ID })]
		return cmp.Compare(now.Priority, r.Priority) != cmp.Compare(later.Priority, r.Priority)
	})
}

// updateInBatches changes live rules into the desired ones of the same ids. Both lists are sorted by priority.
//
// A raised quota allows more changes than one call takes. Those could collide, or pass each other, so they go in stages:
//
//  1. All rules move to the highest priorities, in their old order.
//  2. They move back to the lowest priorities, in their new order.
//  3. They spread out to their own priorities.
//
// At each stage a rule finds its priority free, and passes only the rules that it is meant to.
func updateInBatches(l api.Listener, live, desired []api.Rule) (actions []action.Action) {
	current := map[string]string{}
	for _, r := range live {
		current[r.ID] = r.String()
	}
	changed := func(rules []api.Rule) []api.Rule {
		return without(rules, func(r api.Rule) bool { return current[r.ID] == r.String() })
	}
	stages := [][]api.Rule{desired}
	if len(changed(desired)) > maxBatch {
		high, low, spread := slices.Clone(live), slices.Clone(desired), slices.Clone(desired)
		slices.Reverse(high)
		slices.Reverse(spread)
		for i := range desired {
			high[i].Priority = model.MaxPriority - int32(i)
			low[i].Priority = int32(i + 1)
		}
		stages = [][]api.Rule{high, low, spread}
	}
	for _, stage := range stages {
		for batch := range slices.Chunk(changed(stage), maxBatch) {
			actions = append(actions, action.UpdateRules(l, batch))
		}
		for _, r := range stage {
			current[r.ID] = r.String()
		}
	}
	return actions
}
