package ingress

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A pass is one turn of a group's keeper.
type pass struct {
	*keeper
	*keeping
	id   groupID
	seen situation
	// retained is the part of the shields that deleted bindings need.
	retained deadlines
	// turn is the board's, as of the needs in seen.
	turn uint64
	// proven holds the rules that a write of this pass has shown to exist. A read proves nothing.
	proven sets.Set[rule]
	// leftovers becomes the [report]'s.
	leftovers map[rule]error
	next      time.Time
}

func (p *pass) run(ctx context.Context) error {
	if err := p.read(ctx); err != nil {
		return err
	}
	if err := p.consult(ctx, p.env.Client); err != nil {
		return err
	}
	todo := p.seen.plan()
	if err := p.open(ctx, todo); err != nil {
		return err
	}
	p.announce()
	if len(p.due(todo)) > 0 {
		if err := p.board.retention.load(ctx); err != nil {
			return err
		}
		// The cache may not know of a binding that needs them.
		if err := p.consult(ctx, p.env.Live); err != nil {
			return err
		}
		todo = p.seen.plan()
		if err := p.retire(ctx, p.due(todo)); err != nil {
			return err
		}
	}
	if err := p.checkRevocable(ctx, todo.shielded); err != nil {
		return err
	}
	p.schedule(todo)
	p.board.publish(p.id, func(r *report) {
		r.failure, r.leftovers, r.shielded = nil, p.leftovers, len(todo.shielded) > 0
		// An unanswered request may yet add a rule that nobody needs.
		if !p.env.Clock.Now().Before(p.addsLand) {
			r.turn = p.turn
		}
	})
	return nil
}

func (p *pass) read(ctx context.Context) error {
	began := p.env.Clock.Now()
	found, err := p.region.groups(ctx, filter("group-id", p.id))
	if err != nil {
		return err
	}
	var read group // Of a group that is not shown, the writes will say more.
	if len(found) > 0 {
		read = found[0]
	}
	p.us.adopt(read)
	is := p.us.standing(read)
	if p.journal == nil {
		if p.journal = newJournal(); is.named || is.inheritance {
			p.revokesLand = p.began.Add(consistency.RequestLanding) // An earlier process has been here.
		}
	}
	needs, _ := p.board.needs(p.id)
	p.used = p.used || is.named || needs.Len() > 0
	p.seen = situation{us: p.us, standing: is, used: p.used, listed: p.correct(read.rules, merge(needs, p.opts.Unmerged), began)}
	p.proven = sets.New[rule]()
	maps.DeleteFunc(p.released, func(r rule, _ time.Time) bool { return p.seen.listed[r].releasedBy != p.us.name })
	return nil
}

// consult learns what is needed, and what may be by bindings that have not said.
func (p *pass) consult(ctx context.Context, from client.Reader) error {
	var bindings v1beta1.TargetGroupBindingList
	if err := from.List(ctx, &bindings, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing the bindings: %w", err)
	}
	// In this order, a binding that is placed meanwhile counts twice rather than not at all.
	p.seen.shields = p.board.shields(bindings.Items)
	needs, turn := p.board.needs(p.id)
	p.seen.wanted, p.turn = merge(needs, p.opts.Unmerged), turn
	// Likewise one that is deleted meanwhile.
	p.retained = p.board.retention.current()
	p.seen.shields = append(p.seen.shields, sorted(p.retained)...)
	return nil
}

func (p *pass) open(ctx context.Context, todo plan) error {
	// A refusal of what no longer needs doing would be reported for ever.
	maps.DeleteFunc(p.refusals, func(r rule, _ refusal) bool {
		return !slices.Contains(todo.authorize, r) && !slices.ContainsFunc(todo.claim, func(e entry) bool { return e.rule == r }) &&
			!slices.ContainsFunc(todo.retire, func(t retirement) bool { return t.rule == r || slices.Contains(t.heirs, r) })
	})
	if err := p.authorize(ctx, todo.authorize); err != nil {
		return err
	}
	return p.describe(ctx, todo.claim)
}

// announce lets targets be registered without waiting for the revokes.
func (p *pass) announce() {
	verdicts := p.seen.judge(func(r rule) error { return p.refusals[r].err })
	p.board.publish(p.id, func(r *report) { r.verdicts = verdicts })
}

// due returns the retirements whose heirs seem to be in place, and whose time has come.
func (p *pass) due(todo plan) []retirement {
	now := p.env.Clock.Now()
	return slices.DeleteFunc(slices.Clone(todo.retire), func(t retirement) bool {
		if slices.ContainsFunc(t.heirs, func(heir rule) bool { m, there := p.seen.listed[heir]; return !there || p.seen.mustClaim(m) }) {
			return true
		}
		var earliest time.Time
		if len(t.heirs) > 0 {
			earliest = p.revokesLand // Or it could take an heir away after its proof.
		}
		if p.seen.listed[t.rule].releasedBy == p.us.name {
			earliest = slices.MaxFunc([]time.Time{earliest, p.releaseDue(t.rule, now)}, time.Time.Compare)
		}
		if now.Before(earliest) {
			p.next = reconciler.Earlier(p.next, earliest)
		} else if p.mayTry(t.rule, now) {
			return false
		}
		p.leftovers[t.rule] = p.refusals[t.rule].err
		return true
	})
}

func (p *pass) retire(ctx context.Context, due []retirement) error {
	var revoke, leave []entry
	for _, t := range due {
		for _, heir := range t.heirs {
			if !p.proven.Has(heir) {
				if err := p.authorize(ctx, []rule{heir}); err != nil {
					return err
				}
			}
		}
	}
	// Needs may have come while that went on.
	needs, _ := p.board.needs(p.id)
	for _, served := range p.seen.wanted {
		needs.Delete(served...)
	}
	for _, t := range due {
		switch {
		case !p.proven.HasAll(t.heirs...):
		case slices.ContainsFunc(needs.UnsortedList(), t.overlaps):
			p.leftovers[t.rule] = nil
		case t.revoke:
			revoke = append(revoke, entry{rule: t.rule})
		default:
			leave = append(leave, t.entry)
		}
	}
	if err := p.describe(ctx, leave); err != nil {
		return err
	}
	if err := p.revoke(ctx, revoke); err != nil {
		return err
	}
	for _, e := range slices.Concat(leave, revoke) {
		if err := p.refusals[e.rule].err; err != nil {
			p.leftovers[e.rule] = err
		} else if p.seen.listed[e.rule].releasedBy == p.us.name {
			p.leftovers[e.rule], p.next = nil, reconciler.Earlier(p.next, p.releaseDue(e.rule, p.env.Clock.Now()))
		}
	}
	return nil
}

func (p *pass) schedule(todo plan) {
	now := p.env.Clock.Now()
	after := func(d time.Duration) { p.next = reconciler.Earlier(p.next, now.Add(d)) }
	if len(p.writes) > 0 || todo.contested || len(p.leftovers) > 0 || now.Before(p.addsLand) || now.Before(p.revokesLand) {
		after(watchInterval)
	}
	for _, r := range p.refusals {
		after(max(r.retryAt.Sub(now), r.backoff/2))
	}
	if len(todo.shielded) == 0 {
		p.shieldWait = 0
		return
	}
	p.shieldWait = membership.CacheBackoff(p.shieldWait)
	after(p.shieldWait)
	p.next = reconciler.Earlier(p.next, p.retained.next())
}
