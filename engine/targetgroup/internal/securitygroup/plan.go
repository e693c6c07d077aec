package securitygroup

import (
	"slices"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

// A groupSnapshot is all that decides what to do about one security group.
type groupSnapshot struct {
	self identity
	groupUsage
	// usedByBindings says that our bindings have had rules here, so the rules of the
	// AWS Load Balancer Controller ("upstream") may have been made for them.
	usedByBindings bool
	// actual is the last read, corrected by our own writes.
	actual  map[rule]ownership
	desired desiredRules
	// protected is what may still be needed by unresolved or deleted bindings. No rule that overlaps it is removed.
	protected []rule
}

// A groupPlan lists the changes to one security group, in sorted order.
type groupPlan struct {
	authorize []rule
	// claim adds our name to the descriptions of desired rules that exist already.
	claim  []ownedRule
	remove []removal
	// protected lists the rules that stay only because they may still be needed.
	protected []rule
	// contested says that we rely on a rule whose description another controller may rewrite.
	contested bool
}

type ownedRule struct {
	rule
	ownership ownership
}

// A removal revokes a rule, or else takes our name out of its description.
type removal struct {
	ownedRule
	revoke bool
	// replacements are the desired rules that take over its traffic. They must be confirmed to exist first.
	replacements []rule
}

func (s groupSnapshot) plan() groupPlan {
	var p groupPlan
	desired, actual := sorted(s.desired), sorted(s.actual)
	protected := expandAnySource(s.protected, actual)
	for _, r := range actual {
		o := s.actual[r]
		switch {
		case s.desired[r] != nil:
			p.contested = p.contested || o.managed && !s.exclusive
			if s.mustClaim(o) {
				p.claim = append(p.claim, ownedRule{r, o.with(s.self.name)})
			}
		case !s.mayRemove(o):
		case slices.ContainsFunc(protected, r.overlaps):
			p.protected = append(p.protected, r)
		default:
			p.remove = append(p.remove, removal{
				ownedRule: ownedRule{r, o.without(s.self.name)},
				// EC2 has no conditional write. So if another controller could be claiming the rule
				// just now, it is first marked as released, and revoked only later.
				revoke:       s.exclusive || o.releasedBy == s.self.name,
				replacements: slices.DeleteFunc(slices.Clone(desired), func(d rule) bool { return !slices.ContainsFunc(s.desired[d], r.overlaps) }),
			})
		}
	}
	for _, r := range desired {
		// After a restart the bindings are resolved one by one. While a protected rule
		// covers them, a new merged range for each step would only be churn.
		if !s.has(r) && len(uncovered(s.desired[r], p.protected)) > 0 {
			p.authorize = append(p.authorize, r)
		}
	}
	return p
}

func (s groupSnapshot) has(r rule) bool {
	_, exists := s.actual[r]
	return exists
}

// mustClaim reports whether another controller might think the rule unused. Our cluster's tag
// on the group keeps other controllers from removing upstream's rules, so those rules are adopted without a write.
func (s groupSnapshot) mustClaim(o ownership) bool {
	return o.managed && !o.has(s.self.name) && !o.has(v1beta1.RuleOwnerMany) && (!o.onlyUpstream() || !s.hasClusterTag)
}

func (s groupSnapshot) mayRemove(o ownership) bool {
	return s.self.owns(o) || o.onlyUpstream() && s.exclusive && (s.hasClusterTag || s.usedByBindings)
}

// changes reports whether the plan writes a rule, or relies on it as a replacement.
func (p groupPlan) changes(r rule) bool {
	return slices.Contains(p.authorize, r) ||
		slices.ContainsFunc(p.claim, func(c ownedRule) bool { return c.rule == r }) ||
		slices.ContainsFunc(p.remove, func(m removal) bool { return m.rule == r || slices.Contains(m.replacements, r) })
}

// A ruleStatus says whether a requested rule's traffic is allowed. An allowed rule can still have an error.
type ruleStatus struct {
	allowed bool
	err     error
}

// ruleStatuses reports a desired rule's failure on the requested rules whose traffic is blocked or, if none is blocked,
// on all the requested rules that it serves.
func (s groupSnapshot) ruleStatuses(failures map[rule]ruleFailure) map[rule]ruleStatus {
	statuses := map[rule]ruleStatus{}
	actual := sorted(s.actual)
	for desired, served := range s.desired {
		blocked := uncovered(served, actual)
		for _, r := range served {
			status := ruleStatus{allowed: !slices.Contains(blocked, r)}
			if !status.allowed || len(blocked) == 0 {
				status.err = failures[desired].err
			}
			statuses[r] = status
		}
	}
	return statuses
}
