package securitygroup

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/towtank/towtank/engine/cloud"
)

func (g *groupSync) applyAdditions(ctx context.Context, plan groupPlan) error {
	// The failure of a change that is no longer needed would otherwise be reported for ever.
	maps.DeleteFunc(g.state.failures, func(r rule, _ ruleFailure) bool { return !plan.changes(r) })
	if err := g.authorize(ctx, plan.authorize...); err != nil {
		return err
	}
	return g.updateOwners(ctx, plan.claim)
}

// dueRemovals returns the removals whose replacements seem to be in place, and that need not wait.
func (g *groupSync) dueRemovals(plan groupPlan) (due []removal) {
	now := g.env.Clock.Now()
	for _, m := range plan.remove {
		if slices.ContainsFunc(m.replacements, func(r rule) bool { return !g.snapshot.has(r) || g.snapshot.mustClaim(g.snapshot.actual[r]) }) {
			continue
		}
		var notBefore time.Time
		if len(m.replacements) > 0 {
			notBefore = g.state.lateRevokes.SettledAt() // A revoke that timed out could still remove a replacement after it was confirmed.
		}
		if g.isReleased(m.rule) && g.releaseEnds(m.rule).After(notBefore) {
			notBefore = g.releaseEnds(m.rule)
		}
		if now.Before(notBefore) {
			g.requeueBy(notBefore)
		} else if g.state.failures[m.rule].backoff.Due(now) {
			due = append(due, m)
			continue
		}
		g.notRemoved[m.rule] = g.state.failures[m.rule].err
	}
	return due
}

// isReleased reports whether we have marked a rule as unused in its description, so that other controllers can claim it before we revoke it.
func (g *groupSync) isReleased(r rule) bool { return g.snapshot.actual[r].releasedBy == g.self.name }

// releaseEnds returns when a rule that we have released may be revoked. The first call starts the wait.
func (g *groupSync) releaseEnds(r rule) time.Time {
	if g.state.releasedAt[r].IsZero() {
		g.state.releasedAt[r] = g.env.Clock.Now()
	}
	return g.state.releasedAt[r].Add(releaseWait)
}

func (g *groupSync) applyRemovals(ctx context.Context, due []removal) error {
	for _, m := range due {
		for _, r := range m.replacements {
			if g.confirmed.Has(r) {
				continue
			}
			if err := g.authorize(ctx, r); err != nil {
				return err
			}
		}
	}
	// Bindings may have requested more rules during those calls.
	unplanned, _ := g.shared.requestedIn(g.id)
	for _, served := range g.snapshot.desired {
		unplanned.Delete(served...)
	}
	var revoke, disown []ownedRule
	for _, m := range due {
		switch {
		case !g.confirmed.HasAll(m.replacements...):
		case slices.ContainsFunc(unplanned.UnsortedList(), m.overlaps):
			g.notRemoved[m.rule] = nil
		case m.revoke:
			revoke = append(revoke, ownedRule{rule: m.rule})
		default:
			disown = append(disown, m.ownedRule)
		}
	}
	if err := g.updateOwners(ctx, disown); err != nil {
		return err
	}
	if err := g.revoke(ctx, revoke); err != nil {
		return err
	}
	for _, r := range slices.Concat(disown, revoke) {
		if err := g.state.failures[r.rule].err; err != nil {
			g.notRemoved[r.rule] = err
		} else if g.isReleased(r.rule) {
			g.notRemoved[r.rule] = nil
			g.requeueBy(g.releaseEnds(r.rule))
		}
	}
	return nil
}

func (g *groupSync) authorize(ctx context.Context, rules ...rule) error {
	owned := make([]ownedRule, len(rules))
	for i, r := range rules {
		owned[i] = ownedRule{r, ownership{}.with(g.self.name)}
	}
	err := g.write(ctx, "authorizing", g.ec2.authorize, owned, func(r ownedRule, err error) bool {
		switch {
		case err == nil:
			g.recordWritten(r)
		case cloud.Code(err) != codeDuplicate:
			return false
		case !g.snapshot.has(r.rule):
			// Only a read can tell who owns it, unless we made it ourselves.
			g.recordWritten(ownedRule{r.rule, g.state.writes[r.rule].Value})
		default:
			delete(g.state.failures, r.rule)
		}
		g.confirmed.Insert(r.rule)
		return true
	})
	if cloud.Classify(err) == cloud.Unanswered {
		g.state.lateAuthorizes.Add(g.env.Clock.Now())
	}
	return err
}

func (g *groupSync) updateOwners(ctx context.Context, rules []ownedRule) error {
	return g.write(ctx, "changing the owners of", g.ec2.updateDescriptions, rules, func(r ownedRule, err error) bool {
		switch {
		case err == nil:
			g.recordWritten(r)
		case cloud.Code(err) == codeRuleNotFound:
			g.recordRevoked(r.rule)
			g.requeueAt = g.env.Clock.Now() // It may have to be authorized again.
		default:
			return false
		}
		return true
	})
}

func (g *groupSync) revoke(ctx context.Context, rules []ownedRule) error {
	err := g.write(ctx, "revoking", g.ec2.revoke, rules, func(r ownedRule, err error) bool {
		if err != nil && !isNotFound(err) {
			return false
		}
		g.recordRevoked(r.rule)
		// A rule that exceeded the quota may fit now.
		for failed, f := range g.state.failures {
			if cloud.Code(f.err) == codeQuota {
				delete(g.state.failures, failed)
				g.requeueAt = g.env.Clock.Now()
			}
		}
		return true
	})
	if cloud.Classify(err) == cloud.Unanswered {
		g.state.lateRevokes.Add(g.env.Clock.Now())
	}
	return err
}

// checkRevokePermission makes a dry run of revoking a deleted binding's retained rules, while that binding still exists.
// When the time comes to revoke them, there will be no status left in which to report a missing permission.
func (g *groupSync) checkRevokePermission(ctx context.Context, protected []rule) error {
	var rules []ownedRule
	retained := sorted(g.retained)
	for _, r := range protected {
		if slices.ContainsFunc(retained, r.overlaps) {
			rules = append(rules, ownedRule{rule: r})
		}
	}
	if len(rules) == 0 || !g.shared.hasWithdrawal(g.id) {
		return nil
	}
	err := g.ec2.dryRunRevoke(ctx, g.id, rules)
	if cloud.Classify(err) != cloud.Refused {
		return err
	}
	for _, r := range rules {
		g.notRemoved[r.rule] = fmt.Errorf("checking that %s can be revoked in security group %s%s: %w", r.rule, g.id, remedy(err), err)
	}
	return nil
}

func (g *groupSync) recordWritten(r ownedRule) {
	g.snapshot.actual[r.rule] = r.ownership
	g.state.writes.Put(r.rule, r.ownership, g.env.Clock.Now())
	delete(g.state.failures, r.rule)
	delete(g.state.releasedAt, r.rule)
}

func (g *groupSync) recordRevoked(r rule) {
	delete(g.snapshot.actual, r)
	g.state.writes.Remove(r, g.env.Clock.Now())
	delete(g.state.failures, r)
	delete(g.state.releasedAt, r)
}

// write sends the rules in one call and, if EC2 refuses that, one by one, so that one binding's bad rule cannot block another binding's rules.
// accept is given each rule's result, and reports whether that counts as success.
// An error that is not about the rules, such as throttling, ends the write and is returned.
func (g *groupSync) write(ctx context.Context, verb string, send ruleWriter, rules []ownedRule, accept func(ownedRule, error) bool) error {
	rules = slices.DeleteFunc(slices.Clone(rules), func(r ownedRule) bool { return !g.state.failures[r.rule].backoff.Due(g.env.Clock.Now()) })
	if len(rules) == 0 {
		return nil
	}
	err := send(ctx, g.id, rules)
	if err != nil && cloud.Classify(err) != cloud.Refused {
		return err
	}
	for _, r := range rules {
		if err != nil && len(rules) > 1 {
			if err := g.write(ctx, verb, send, []ownedRule{r}, accept); err != nil {
				return err
			}
		} else if !accept(r, err) {
			f := g.state.failures[r.rule]
			f.err = fmt.Errorf("%s %s in security group %s%s: %w", verb, r.rule, g.id, remedy(err), err)
			f.delay = f.backoff.AfterFailure(g.env.Clock.Now())
			g.state.failures[r.rule] = f
		}
	}
	return nil
}

func remedy(err error) string {
	switch cloud.Code(err) {
	case codeQuota:
		return " (it is full, and a range needs one free place to change; remove a rule, or raise the quota)"
	case codeGroupNotFound:
		return " (check the groupID in spec.networking)"
	case codeUnauthorized:
		return " (attach the policy in deploy/iam)"
	default:
		return ""
	}
}
