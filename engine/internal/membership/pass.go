package membership

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A pass is one call of [Set.Sync].
type pass struct {
	*Set
	Outcome
	goal     Desired
	began    time.Time
	pollWait time.Duration // Set if a read was due and had to wait its turn.
	// addWait is the answer of [Options.AddWait], once asked is set.
	addWait time.Duration
	asked   bool
	// informed is set once a read has succeeded, and denied holds the members of an addition that the remote then refused whole.
	informed bool
	denied   map[Member]bool
	// capped lists the additions for which [Options.MaxMembers] leaves no room.
	capped []Wanted
	// waitChangesAt is when the outcome's [Wait] is first to be reported or, after that, runs out.
	waitChangesAt time.Time
	// graceEndsAt is when the first of the members' grace periods ends.
	graceEndsAt time.Time
}

func (p *pass) plan() plan {
	p.recall()
	p.ledger.vouch(p.goal)
	todo := p.ledger.plan(p.goal, p.env.Clock.Now())
	todo.add, p.capped = p.ledger.fit(todo.add, p.opts.MaxMembers)
	return todo
}

func (p *pass) converge(ctx context.Context) error {
	todo := p.plan()
	ended, serving, err := p.stillServing(ctx, todo.remove)
	if err != nil {
		return err
	}
	if !p.readFirst {
		// A departing pod is losing requests: this does not wait for a read.
		if err := p.remove(ctx, ended); err != nil {
			return err
		}
		todo.remove = serving
	}
	if p.land(ctx) {
		todo = p.plan()
	}
	if p.trusted {
		todo.add = p.inTurn(todo.add)
	}
	if p.mustRead(todo, serving) || (len(todo.add) == 0 || !p.throttled) && p.pollNow() {
		if unread := p.read(ctx); unread != nil {
			p.trusted = p.trusted && cloud.Classify(unread) == cloud.Throttled
			todo.strangers = nil
			todo, err = p.keepLast(ctx, todo)
			return cmp.Or(err, p.remove(ctx, todo.remove), unread)
		}
		todo = p.plan()
		p.missing = memberSet(todo.add)
	}
	removals, err := p.removals(ctx, todo)
	if err != nil {
		return err
	}
	if err := p.remove(ctx, removals); err != nil {
		return err
	}
	if err := p.add(ctx, p.inTurn(todo.add)); err != nil {
		return err
	}
	// The gate of a reused address needs to see it not healthy, which the next
	// poll may be too late for.
	if slices.ContainsFunc(todo.add, func(w Wanted) bool {
		return p.gates.guards(w) && p.ledger.reused(w.Member) && slices.Contains(p.Added, w.Member)
	}) {
		return p.read(ctx)
	}
	return nil
}

// mustRead reports whether the plan cannot be carried out on what is known. Members that still
// serve go only if another is healthy now; once they are kept, polls follow that.
func (p *pass) mustRead(todo plan, serving []Member) bool {
	if slices.ContainsFunc(serving, p.hasGrace) {
		// If those are likely to go, the read can wait until they may.
		if own, _ := p.replacements(); own.Healthy {
			serving = slices.DeleteFunc(slices.Clone(serving), p.hasGrace)
		}
	}
	unjudged := func(m Member) bool { return !p.isKept(m) && p.ledger.refusals[m] == nil }
	return !p.trusted || slices.ContainsFunc(todo.add, p.needsRead) || !p.throttled && slices.ContainsFunc(serving, unjudged)
}

// firstTry reports whether an operation is under way for a member, and is expected to succeed.
func (p *pass) firstTry(m Member) bool { return p.ledger.flying[m] && p.ledger.refusals[m] == nil }

// takeStock notes what the set has come to, whether or not the pass has failed.
func (p *pass) takeStock() {
	if len(p.Added) > 0 {
		p.ledger.vouch(p.goal)
	}
	var wanted map[Member]bool
	if p.goal.Foreign != nil {
		wanted = memberSet(p.goal.Wanted)
	}
	var states stateCounts
	p.Outcome.Empty = p.HasRead() && !slices.ContainsFunc(p.flights, func(f *flight) bool { return !f.removal && p.firstTry(f.members[0]) })
	for m, e := range p.ledger.entries {
		states[e.State]++
		if p.goal.Foreign == nil || wanted[m] || !p.goal.Foreign(m) {
			p.used = p.used || e.State != Unlisted
			p.Outcome.Empty = p.Outcome.Empty && (!e.State.Present() || p.firstTry(m))
		}
	}
	p.Used = p.used
	if p.HasRead() {
		p.opts.Metrics.countMembers(p.opts.Name, states)
	}
}

// inTurn returns the additions if their turn has come.
func (p *pass) inTurn(additions []Wanted) []Wanted {
	if len(additions) > 0 && !p.asked && p.opts.AddWait != nil {
		p.addWait, p.asked = p.opts.AddWait(), true
	}
	if p.Queued = p.addWait > 0; p.Queued {
		return nil
	}
	return additions
}

// needsRead reports whether a read must come before an addition. It is the proof that the
// health seen afterwards was earned by this member, and not by its address's last holder.
func (p *pass) needsRead(w Wanted) bool {
	if !p.opts.Async {
		return !p.missing[w.Member]
	}
	// While a member waited to be tried again, an operation that we know nothing of may have added it.
	return p.gates.guards(w) && !p.missing[w.Member] || p.ledger.refusals[w.Member] != nil
}

func (p *pass) pollNow() bool {
	if p.env.Clock.Now().Before(p.nextRead()) {
		return false
	}
	p.pollWait = p.remote.PollWait()
	return p.pollWait == 0
}

func (p *pass) inDoubt() bool {
	return (p.closed || p.opts.Async || p.goal.Foreign != nil) && p.readAt.Before(p.inDoubtUntil)
}

func (p *pass) nextRead() time.Time {
	due := p.readDue
	if p.inDoubt() {
		due = reconciler.Earlier(due, p.inDoubtUntil)
	}
	if len(p.capped) > 0 {
		due = reconciler.Earlier(due, p.readAt.Add(p.opts.IdlePoll))
	}
	if p.waiting.active && (len(p.goal.Wanted)+len(p.goal.Undecided) > 0 || p.waiting.elsewhere.Listed) {
		due = reconciler.Earlier(due, p.readAt.Add(replacementPoll))
	}
	for _, w := range p.goal.Wanted {
		switch state := p.ledger.health(w.Member).State; {
		case !state.Present() || !p.gates.closed(w, state):
		case state == Idle:
			due = reconciler.Earlier(due, p.readAt.Add(p.opts.IdlePoll))
		default:
			due = reconciler.Earlier(due, p.readAt.Add(p.opts.GatePoll))
		}
	}
	return due
}

func (p *pass) read(ctx context.Context) error {
	began := p.env.Clock.Now()
	listed, err := p.remote.List(ctx)
	if err != nil {
		return err
	}
	// Jitter spreads the sets out, and leaves time to wait for a turn.
	drift := min(p.opts.DriftInterval, MaxDriftInterval)
	driftDue := began.Add(p.env.Jitter(drift*16/20, drift*19/20))
	lookAgain := p.ledger.observe(listed, began)
	// What contradicts our removal may be the very addition that was in doubt.
	if p.inDoubt() && lookAgain.After(p.inDoubtUntil) {
		p.inDoubtUntil = lookAgain
	}
	p.trusted, p.readAt, p.readDue = true, began, reconciler.Earlier(driftDue, lookAgain)
	p.readFirst, p.informed = false, true
	p.gates.witness(p.goal.Wanted, listed, p.ledger, began)
	return nil
}

// confirm returns the strangers that may go.
func (p *pass) confirm(ctx context.Context, strangers []Member) ([]Member, error) {
	if len(strangers) == 0 || p.goal.StillWanted == nil {
		return strangers, nil
	}
	spared, err := p.goal.StillWanted(ctx, strangers)
	if err != nil {
		return nil, err
	}
	p.goal.CacheIncomplete = p.goal.CacheIncomplete || len(spared) > 0
	return slices.DeleteFunc(slices.Clone(strangers), func(m Member) bool { return slices.Contains(spared, m) }), nil
}

func (p *pass) remove(ctx context.Context, members []Member) error {
	leaving := make([]Wanted, len(members))
	for i, m := range members {
		leaving[i].Member = m
	}
	return p.apply(leaving, func(batch []Wanted) error {
		members := Members(batch)
		op, err := p.remote.Remove(ctx, members)
		if op != nil {
			p.launch(&flight{op: op, members: members, removal: true})
		} else {
			p.removed(members, err)
		}
		return err
	})
}

// removed records how a removal ended.
func (p *pass) removed(members []Member, err error) {
	if err != nil {
		if p.readFirst = cloud.Classify(err) == cloud.Unanswered; p.readFirst && p.opts.Async {
			p.inDoubtUntil = p.env.Clock.Now().Add(consistency.RequestLanding)
		}
		return
	}
	for _, m := range members {
		if p.ledger.strayed(m) {
			p.opts.Metrics.record(p.opts.Metrics.drift, 1, repairRemoved)
		}
		p.ledger.wrote(m, Health{State: Draining}, p.env.Clock.Now())
	}
	p.Removed = append(p.Removed, members...)
}

func (p *pass) add(ctx context.Context, wanted []Wanted) error {
	return p.apply(wanted, func(batch []Wanted) error {
		op, err := p.remote.Add(ctx, batch)
		if op != nil {
			p.launch(&flight{op: op, members: Members(batch)})
			return nil
		}
		if cloud.Classify(err) == cloud.Refused && !blamesBatch(err) {
			p.denied = memberSet(batch)
		}
		p.added(Members(batch), err)
		return err
	})
}

// added records how an addition ended.
func (p *pass) added(members []Member, err error) {
	if cloud.Classify(err) == cloud.Unanswered {
		p.inDoubtUntil = p.env.Clock.Now().Add(consistency.RequestLanding)
	}
	for _, m := range members {
		if err == nil {
			if p.ledger.vanished(m) {
				p.opts.Metrics.record(p.opts.Metrics.drift, 1, repairAdded)
			}
			p.ledger.wrote(m, p.opts.AddedHealth, p.env.Clock.Now())
			delete(p.missing, m)
			p.Added = append(p.Added, m)
		} else if !blamesBatch(err) {
			p.ledger.mayHaveAdded(m)
		}
	}
}

func (p *pass) apply(changes []Wanted, send func([]Wanted) error) error {
	left, err := batcher{size: p.opts.BatchSize, limits: p.ledger.limits, send: send, refused: func(m Member, err error) {
		p.ledger.refuse(m, err, p.env.Clock.Now())
	}}.run(changes)
	if errors.Is(err, ErrGone) {
		clear(p.ledger.entries)
	}
	// Refusals have timers of their own.
	p.Unfinished = p.Unfinished || slices.ContainsFunc(left, func(w Wanted) bool { return p.ledger.refusals[w.Member] == nil })
	return err
}

// schedule sets the outcome's timer to the first thing that the set waits for.
func (p *pass) schedule() {
	now := p.env.Clock.Now()
	var next time.Time
	if p.Refused, next = p.ledger.refused(); len(p.Refused) > 0 {
		wanted := memberSet(p.goal.Wanted)
		for i, r := range p.Refused {
			p.Refused[i].Removal = !wanted[r.Member]
		}
	}
	for _, w := range p.capped {
		p.Refused = append(p.Refused, Refusal{Member: w.Member, Err: CapError(p.opts.MaxMembers)})
	}
	if p.Queued { // Refused additions are among them.
		next = now.Add(p.addWait)
	}
	if p.pollWait > 0 {
		next = reconciler.Earlier(next, now.Add(p.pollWait))
	} else {
		next = reconciler.Earlier(next, p.nextRead())
	}
	next = reconciler.Earlier(next, p.nextLook())
	next = reconciler.Earlier(next, p.graceEndsAt)
	for _, f := range p.flights {
		next = reconciler.Earlier(next, f.op.Due())
	}
	if p.goal.CacheIncomplete || len(p.goal.Undecided) > 0 {
		p.cacheWait = CacheBackoff(p.cacheWait)
		next = reconciler.Earlier(next, now.Add(p.cacheWait))
	} else {
		p.cacheWait = 0
	}
	p.AwaitingLateAdd = p.closed && p.inDoubt()
	p.Recheck = max(next.Sub(now), time.Millisecond)
}
