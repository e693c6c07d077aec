package targetgroup

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// observe counts the controller's writes and the final targets and rules, for coverage reports and for comparing runs.
func observe(w *world.World) {
	w.CoverGates(v1beta1.GatePrefix)
	world.ObserveWrites(w, func(b *v1beta1.TargetGroupBinding) {
		for _, condition := range b.Status.Conditions {
			w.NoteReached("binding " + condition.Reason)
		}
	})
	w.EC2.ObserveRules(func(old, current *ec2.Rule) {
		if w.ByController() {
			w.NoteReached("rule " + ruleChange(old, current))
		}
	})
	w.ELBv2.ObserveWrites(func(write elbv2.Write) {
		switch {
		case !w.ByController():
		case write.Created:
			w.CountChange("target groups created")
		case write.Deleted:
			w.CountChange("target groups deleted")
		default:
			countTargets(w, "targets registered", write.ARN, write.Registered)
			countTargets(w, "targets deregistered", write.ARN, write.Deregistered)
		}
	})
	w.IgnoreConfigMaps(v1beta1.RetainedRulesConfigMap)
	w.ObserveOutcome(func(state map[string]int) { countResources(w, state) })
}

// ruleChange names what a write did to a rule.
func ruleChange(old, current *ec2.Rule) string {
	has := func(r *ec2.Rule, text string) bool { return strings.Contains(r.Description, text) }
	switch {
	case old == nil:
		return "created"
	case current == nil && !has(old, v1beta1.RuleOwnersKey) && !has(old, v1beta1.RuleReleasedKey):
		return "collected"
	case current == nil:
		return "revoked"
	case has(current, v1beta1.RuleReleasedKey):
		return "released"
	case has(old, v1beta1.RuleReleasedKey) || len(current.Description) > len(old.Description):
		return "claimed"
	default:
		return "left"
	}
}

func countTargets(w *world.World, what, group string, targets []elbv2.Key) {
	for _, t := range targets {
		address, _ := netip.ParseAddr(t.ID) // An instance has no address, so no pod accounts for it.
		w.CountMembershipChange(what, group, netip.AddrPortFrom(address, uint16(t.Port)))
	}
}

func countResources(w *world.World, state map[string]int) {
	for _, g := range w.ELBv2.Groups() {
		name := "a group that the controllers made"
		if _, applied := world.Stored[TargetGroup](w)[g.Name]; applied {
			name = g.Name
		}
		state["target groups"]++
		for _, t := range w.ELBv2.Targets(g.ARN) {
			state[fmt.Sprintf("%s targets in %s", t.State, name)]++
		}
	}
	for _, r := range w.EC2.Rules() {
		state[fmt.Sprintf("rules for %s, described %q", r, r.Description)]++
	}
}
