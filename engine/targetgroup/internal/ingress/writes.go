package ingress

import (
	"context"
	"fmt"
	"slices"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/internal/consistency"
)

func (p *pass) authorize(ctx context.Context, rules []rule) error {
	entries := make([]entry, len(rules))
	for i, r := range rules {
		entries[i] = entry{r, mark{}.with(p.us.name)}
	}
	err := p.apply(ctx, "authorizing", p.region.authorize, entries, func(e entry, err error) bool {
		now := p.env.Clock.Now()
		switch {
		case err == nil:
			p.seen.listed[e.rule] = e.mark
			p.record(e.rule, written{at: now, mark: e.mark})
		case cloud.Code(err) != codeDuplicate:
			return false
		case !p.holds(e.rule):
			// Whose it is, only a read can tell, unless we made it ourselves.
			p.seen.listed[e.rule] = p.writes[e.rule].mark
			p.record(e.rule, written{at: now, mark: p.writes[e.rule].mark})
		default:
			delete(p.refusals, e.rule)
		}
		p.proven.Insert(e.rule)
		return true
	})
	if cloud.Classify(err) == cloud.Unanswered {
		p.addsLand = p.env.Clock.Now().Add(consistency.RequestLanding)
	}
	return err
}

func (p *pass) holds(r rule) bool {
	_, there := p.seen.listed[r]
	return there
}

func (p *pass) describe(ctx context.Context, entries []entry) error {
	return p.apply(ctx, "changing the owners of", p.region.describe, entries, func(e entry, err error) bool {
		switch {
		case err == nil:
			p.seen.listed[e.rule] = e.mark
			p.record(e.rule, written{at: p.env.Clock.Now(), mark: e.mark})
		case cloud.Code(err) == codeRuleNotFound:
			p.gone(e.rule)
			p.next = p.env.Clock.Now() // It may be wanted.
		default:
			return false
		}
		return true
	})
}

func (p *pass) revoke(ctx context.Context, entries []entry) error {
	err := p.apply(ctx, "revoking", p.region.revoke, entries, func(e entry, err error) bool {
		if err != nil && cloud.Code(err) != codeRuleNotFound && cloud.Code(err) != codeGroupNotFound {
			return false
		}
		p.gone(e.rule)
		// What found no room may fit now.
		for r, refused := range p.refusals {
			if cloud.Code(refused.err) == codeQuota {
				delete(p.refusals, r)
				p.next = p.env.Clock.Now()
			}
		}
		return true
	})
	if cloud.Classify(err) == cloud.Unanswered {
		p.revokesLand = p.env.Clock.Now().Add(consistency.RequestLanding)
	}
	return err
}

// checkRevocable asks EC2 whether it would let us revoke the retained ones of some rules, if a
// deleted binding is waiting to go. Afterwards no status would be left to report a refusal in.
func (p *pass) checkRevocable(ctx context.Context, shielded []rule) error {
	var entries []entry
	retained := sorted(p.retained)
	for _, r := range shielded {
		if slices.ContainsFunc(retained, r.overlaps) {
			entries = append(entries, entry{rule: r})
		}
	}
	if len(entries) == 0 || !p.board.hasWithdrawal(p.id) {
		return nil
	}
	err := p.region.mayRevoke(ctx, p.id, entries)
	if cloud.Classify(err) != cloud.Refused {
		return err
	}
	for _, e := range entries {
		p.leftovers[e.rule] = fmt.Errorf("checking that %s can be revoked in security group %s%s: %w", e.rule, p.id, remedy(err), err)
	}
	return nil
}

func (p *pass) gone(r rule) {
	delete(p.seen.listed, r)
	p.record(r, written{at: p.env.Clock.Now(), revoked: true})
}

// apply sends the entries together and, if EC2 refuses that, one by one, so that one binding's
// rule cannot keep out another's. It asks done whether a result is as good as success, and
// stops at an error that is not about the rules.
func (p *pass) apply(ctx context.Context, verb string, send write, entries []entry, done func(entry, error) bool) error {
	now := p.env.Clock.Now()
	entries = slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !p.mayTry(e.rule, now) })
	if len(entries) == 0 {
		return nil
	}
	err := send(ctx, p.id, entries)
	if err != nil && cloud.Classify(err) != cloud.Refused {
		return err
	}
	for _, e := range entries {
		if err != nil && len(entries) > 1 {
			if err := p.apply(ctx, verb, send, []entry{e}, done); err != nil {
				return err
			}
		} else if !done(e, err) {
			p.refuse(e.rule, fmt.Errorf("%s %s in security group %s%s: %w", verb, e.rule, p.id, remedy(err), err), p.env.Clock.Now())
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
	case "UnauthorizedOperation":
		return " (attach the policy in deploy/iam)"
	default:
		return ""
	}
}
