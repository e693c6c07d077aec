package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

// This file moves requests to another target group without dropping any.
// Lattice checks only the targets of a group that some rule names, and sends nothing to one that has yet to pass. So:
//
//  1. The rule keeps its old groups, and gets the new ones with a weight of 0.
//  2. Once each new group has a healthy target, the rule gets the route's weights.
//
// There is no wait for a group that has no pods coming, and none for longer than --replacement-timeout.

const requestsStay = "requests stay with their old targets"

// GroupHealth summarizes the targets of a group.
type GroupHealth struct {
	// HasTargets ignores targets that are draining. Healthy says that a target has passed its check, or needs no check.
	HasTargets, Healthy bool
	// CheckPending says that a target has yet to be checked.
	CheckPending bool
	// PodsComing says that it has no target, but that its Service selects a pod.
	PodsComing bool
}

func (h GroupHealth) mayBecomeHealthy() bool { return !h.Healthy && (h.CheckPending || h.PodsComing) }

// nextAction returns the step from a live action (the one in Lattice now) towards the desired one.
// The live action is nil if no rule takes the requests.
func (p *planner) nextAction(live, desired types.RuleAction) types.RuleAction {
	added := addedGroups(live, desired)
	awaited := p.groupsToAwait(live, added)
	groups := without(api.GroupsOf(live), func(g api.WeightedGroup) bool { return g.Weight == 0 })
	if len(awaited) == 0 || len(groups)+len(added) > model.MaxBackends {
		return desired
	}
	for _, id := range added {
		groups = append(groups, api.WeightedGroup{ID: id})
	}
	for _, id := range awaited {
		p.awaitTargets(id, requestsStay)
	}
	return api.Forward(groups)
}

// addedGroups returns the ids of the groups that get requests from the next action, but not from the live action.
func addedGroups(live, next types.RuleAction) []string {
	old := api.ReceivingGroups(live)
	return without(api.ReceivingGroups(next), func(id string) bool { return slices.Contains(old, id) })
}

// groupsToAwait returns those of the added groups that would serve requests worse than the live action does.
func (p *planner) groupsToAwait(live types.RuleAction, added []string) (awaited []string) {
	oldGroups := api.ReceivingGroups(live)
	if !p.MayWait || len(oldGroups) == 0 || len(added) == 0 {
		return nil
	}
	var old GroupHealth
	for _, id := range oldGroups {
		h := p.healthOf(id)
		old.HasTargets = old.HasTargets || h.HasTargets
		old.Healthy = old.Healthy || h.Healthy
	}
	for _, id := range added {
		// If old and new both fail their checks, Lattice fails open for either, and there is nothing to wait for.
		h := p.healthOf(id)
		if old.HasTargets && h.mayBecomeHealthy() || old.Healthy && h.HasTargets && !h.Healthy {
			awaited = append(awaited, id)
		}
	}
	return awaited
}

// keepRemovedRules adds to next each live rule that is to go, while the wider rule that will get its requests has no healthy target.
func (p *planner) keepRemovedRules(l api.Listener, next []api.Rule) []api.Rule {
	for _, live := range l.ByPriority() {
		requests, known := model.MatchFromLattice(live.Match)
		stays := slices.ContainsFunc(next, func(r api.Rule) bool { return model.SameMatch(r.Match, live.Match) })
		mustFailClosed := slices.ContainsFunc(p.desired.Service.Rules, func(r model.Rule) bool { return r.FailClosed && r.Requests.Overlaps(requests) })
		if !p.MayWait || !known || stays || !api.IsForward(live.Action) || mustFailClosed {
			continue
		}
		wider, found := api.Listener{Rules: next}.RuleFor(requests)
		if !found || next[len(next)-1].Priority == model.MaxPriority {
			continue
		}
		awaited := p.groupsToAwait(live.Action, addedGroups(live.Action, wider.Action))
		if len(awaited) == 0 {
			continue
		}
		for _, id := range awaited {
			p.awaitTargets(id, requestsStay)
		}
		p.KeepsRemovedRule = true
		at := slices.IndexFunc(next, func(r api.Rule) bool { return r.Priority == wider.Priority })
		next = slices.Insert(next, at, api.Rule{Priority: wider.Priority, Match: live.Match, Action: live.Action})
		for i := at + 1; i < len(next); i++ {
			next[i].Priority = max(next[i].Priority, next[i-1].Priority+1)
		}
	}
	return next
}

// healthOf returns a group's health. If that has not been read, it adds the group to [Plan.NeedsHealthOf].
func (p *planner) healthOf(id string) GroupHealth {
	h, read := p.Health[id]
	if !read && !slices.Contains(p.NeedsHealthOf, id) {
		p.NeedsHealthOf = append(p.NeedsHealthOf, id)
	}
	return h
}

func (p *planner) awaitTargets(id, meanwhile string) {
	g, _ := p.groupByID(id)
	p.MoveWait = cmp.Or(p.MoveWait, fmt.Sprintf("%s until target group %s has a healthy target, for %s at most (--replacement-timeout)", meanwhile, cmp.Or(g.Name, id), p.opts.ReplacementTimeout))
	p.MoveStalled = p.MoveStalled || !p.Health[id].CheckPending
	p.await("%s", p.MoveWait)
}
