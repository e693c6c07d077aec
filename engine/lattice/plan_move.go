package lattice

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
)

// This file is make before break for requests that move to another target group.
// Lattice checks only the targets of a group that some rule names, and sends nothing to an unchecked one:
//
//  1. The rule keeps its old groups, and gets the new ones with a weight of 0.
//  2. Once each new one has a healthy target, the rule gets the route's weights.
//
// It does not wait for a group that nothing is on its way to, nor for longer than [Options.ReplacementTimeout].

// move returns the next action for requests that now get a live one, which is nil if no rule takes them.
func (p *planner) move(live, wanted types.RuleAction) types.RuleAction {
	added := addedGroups(live, wanted)
	awaited := p.awaitedGroups(live, added)
	shares := slices.DeleteFunc(sharesOf(live), func(s types.WeightedTargetGroup) bool { return *s.Weight == 0 })
	if len(awaited) == 0 || len(shares)+len(added) > maxShares {
		return wanted
	}
	for _, id := range added {
		shares = append(shares, shareOf(id, 0))
	}
	for _, id := range awaited {
		p.awaitTargets(id, "requests stay with their old targets")
	}
	return forward(shares)
}

// addedGroups returns the ids of the groups that get requests from the next action, and none from the live one.
func addedGroups(live, next types.RuleAction) []string {
	old := weighted(live)
	return slices.DeleteFunc(weighted(next), func(id string) bool { return slices.Contains(old, id) })
}

// awaitedGroups returns those of the added groups that would serve requests worse than a live action does.
func (p *planner) awaitedGroups(live types.RuleAction, added []string) (awaited []string) {
	old := weighted(live)
	if !p.mayWait || len(old) == 0 || len(added) == 0 {
		return nil
	}
	var before groupHealth
	for _, id := range old {
		h := p.healthOf(id)
		before.listed = before.listed || h.listed
		before.healthy = before.healthy || h.healthy
	}
	for _, id := range added {
		// Where both fail their checks, Lattice fails open, and there is nothing to wait for.
		h := p.healthOf(id)
		if before.listed && h.pending() || before.healthy && h.listed && !h.healthy {
			awaited = append(awaited, id)
		}
	}
	return awaited
}

// keepDeparting adds the live rules that are to go, while the wider rule that gets their requests has no healthy target yet.
func (p *planner) keepDeparting(l listener, next []rule) []rule {
	for _, live := range l.byPriority() {
		own, known := matchFromLattice(live.match)
		stays := slices.ContainsFunc(next, func(r rule) bool { return sameMatch(r.match, live.match) })
		if !p.mayWait || !known || stays || !isForward(live.action) || p.overlapsGuard(own) {
			continue
		}
		heir, found := listener{rules: next}.ruleFor(own)
		if !found || next[len(next)-1].priority == maxPriority || !p.awaitsHeir(live.action, heir.action) {
			continue
		}
		p.keepsDeparting = true
		at := slices.IndexFunc(next, func(r rule) bool { return r.priority == heir.priority })
		next = slices.Insert(next, at, rule{priority: heir.priority, match: live.match, action: live.action})
		for i := at + 1; i < len(next); i++ {
			next[i].priority = max(next[i].priority, next[i-1].priority+1)
		}
	}
	return next
}

func (p *planner) overlapsGuard(m match) bool {
	return slices.ContainsFunc(p.model.service.rules, func(r ruleModel) bool { return r.guarded && r.requests.overlaps(m) })
}

// awaitsHeir reports whether requests that an action answers had better wait for the groups of another, and notes the wait.
func (p *planner) awaitsHeir(live, heir types.RuleAction) bool {
	awaited := p.awaitedGroups(live, addedGroups(live, heir))
	for _, id := range awaited {
		p.awaitTargets(id, "requests stay with their old targets")
	}
	return len(awaited) > 0
}

// healthOf notes a group whose health has not been read.
func (p *planner) healthOf(id string) groupHealth {
	h, read := p.health[id]
	if !read && !slices.Contains(p.unread, id) {
		p.unread = append(p.unread, id)
	}
	return h
}

func (p *planner) awaitTargets(id, meanwhile string) {
	name := id
	for _, g := range slices.Concat(p.groups, p.importable) {
		if g.id == id {
			name = g.name
		}
	}
	p.moving = cmp.Or(p.moving, fmt.Sprintf("%s until target group %s has a healthy target, for %s at most (--replacement-timeout)", meanwhile, name, p.opts.ReplacementTimeout))
	p.stalled = p.stalled || !p.health[id].unjudged
	p.await("%s", p.moving)
}
