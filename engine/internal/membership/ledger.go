package membership

import (
	"maps"
	"slices"
	"time"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

const (
	// readLag is how long our own write is believed over a read that contradicts it.
	readLag = 10 * time.Second
	// maxLag is how far a read may step back behind an earlier one, unnoticed.
	maxLag = 20 * time.Second
	// longLag is how long a member's earlier life, or a read that lagged by more
	// than that, is held against the health that reads show.
	longLag = 5 * time.Minute
)

// A ledger is what we believe about a remote set: the last read, corrected by
// what we did since. It decides what to change, and makes no calls.
type ledger struct {
	entries  map[Member]*entry
	refusals map[Member]*refusal
	// limits is the [batcher]'s memory.
	limits map[Member]int
	// flying holds the members that an operation is under way for. Nothing is believed of them, nor planned.
	flying map[Member]bool
	// left is when members were last known to be on their way out.
	left map[Member]time.Time
	// fell is when members were found to have lost their health or their place, for maxLag.
	fell map[Member]time.Time
	// laggedAt is when a read last missed a write of ours that was past readLag.
	laggedAt time.Time
	// unbroken is set if we know all that we did since the last read.
	unbroken bool
}

type entry struct {
	Health
	// vouched is set once the cache has shown the member as wanted. If it later
	// does not, the cache has seen it leave, and is not merely behind.
	vouched bool
	// wroteAt is the time of our last write, until a read has shown it.
	wroteAt time.Time
	// drifted is set if the member has come or gone, between reads, by no write of ours.
	drifted bool
	// pod is the one that it was last wanted for, if that is known.
	pod PodRef
	// standing is the last judgement of a member that is not wanted.
	standing ServingState
	// listedAt is when a read first showed it, and keptSince since when it has been kept though it is not wanted.
	listedAt, keptSince time.Time
	// graceSince is since when only its grace period has kept it.
	graceSince time.Time
	// lastResort is set if it has stayed while its node was not ready, for want of any other member.
	lastResort bool
}

type refusal struct {
	err     error
	backoff time.Duration
	retryAt time.Time
}

func newLedger() *ledger {
	return &ledger{
		entries: map[Member]*entry{}, refusals: map[Member]*refusal{},
		limits: map[Member]int{}, flying: map[Member]bool{}, left: map[Member]time.Time{}, fell: map[Member]time.Time{},
	}
}

func (l *ledger) health(m Member) Health {
	if e := l.entries[m]; e != nil && !l.flying[m] {
		return e.Health
	}
	return Health{}
}

// observe takes in a read that began at the given time. If the read contradicts
// a recent write, it returns when to look again; otherwise the zero time.
func (l *ledger) observe(listed map[Member]Health, at time.Time) (lookAgain time.Time) {
	for m, e := range l.entries {
		if l.flying[m] {
			continue
		}
		health, shown := listed[m]
		if !e.wroteAt.IsZero() && health.State.Present() != e.State.Present() {
			if believedUntil := e.wroteAt.Add(readLag); at.Before(believedUntil) {
				lookAgain = reconciler.Earlier(lookAgain, believedUntil)
				continue
			}
			l.laggedAt = at
		}
		if !shown && e.State == Draining {
			delete(l.entries, m)
			continue
		}
		// A member that drops out of the listing stays in the ledger, so that it
		// is still removed in the end if the read was wrong.
		if health.State != e.State && (e.State == Healthy || health.State == Draining) {
			l.fell[m] = at
		}
		e.drifted = e.drifted || l.unbroken && health.State.Present() != e.State.Present()
		e.Health, e.wroteAt = health, time.Time{}
		e.vouched = e.vouched && health.State != Draining
		if health.State.Present() {
			e.listedAt = reconciler.Earlier(e.listedAt, at)
		}
	}
	for m, health := range listed {
		if l.entries[m] == nil && !l.flying[m] {
			l.entries[m] = &entry{Health: health, drifted: l.unbroken, listedAt: at}
			if health.State == Draining {
				l.fell[m] = at
			}
		}
		if health.State == Draining {
			l.left[m] = at
		}
	}
	l.unbroken = true
	maps.DeleteFunc(l.fell, func(_ Member, when time.Time) bool { return at.Sub(when) > maxLag })
	if at.Sub(l.laggedAt) > longLag {
		l.laggedAt = time.Time{}
		maps.DeleteFunc(l.left, func(_ Member, when time.Time) bool { return at.Sub(when) > longLag })
	}
	return lookAgain
}

// justFell reports whether the last read may have shown health that a member has since lost.
func (l *ledger) justFell(m Member) bool { return !l.fell[m].IsZero() }

// vanished reports whether someone else has removed a member.
func (l *ledger) vanished(m Member) bool {
	e := l.entries[m]
	return e != nil && e.drifted && !e.State.Present()
}

// strayed reports whether someone else has added a member that was never wanted.
func (l *ledger) strayed(m Member) bool {
	e := l.entries[m]
	return e != nil && e.drifted && e.State.Present() && !e.vouched
}

// reused reports whether a member has lately had another life, which a lagging
// read could still be showing.
func (l *ledger) reused(m Member) bool { return !l.left[m].IsZero() }

// A plan is the difference between the ledger and the wanted members, sorted.
type plan struct {
	add []Wanted
	// remove left while we watched; strangers were never seen to be wanted.
	remove, strangers []Member
}

// plan leaves out members whose refusal is too recent to try again.
func (l *ledger) plan(goal Desired, now time.Time) plan {
	var p plan
	wanted := goal.Wanted
	isWanted := make(map[Member]bool, len(wanted))
	for _, w := range wanted {
		if goal.Postponed[w.Member] {
			l.forgive(w.Member)
		} else if !isWanted[w.Member] && !l.health(w.Member).State.Present() && l.mayTry(w.Member, now) {
			p.add = append(p.add, w)
		}
		isWanted[w.Member] = true
	}
	for m, e := range l.entries {
		switch {
		case isWanted[m] || goal.Undecided[m.ID] || e.State == Draining:
		case goal.Foreign != nil && goal.Foreign(m):
			if l.forgive(m); e.State == Unlisted {
				delete(l.entries, m)
			}
		case !l.mayTry(m, now):
		case e.vouched:
			p.remove = append(p.remove, m)
		default:
			p.strangers = append(p.strangers, m)
		}
	}
	slices.SortFunc(p.add, func(a, b Wanted) int { return a.Compare(b.Member) })
	slices.SortFunc(p.remove, Member.Compare)
	slices.SortFunc(p.strangers, Member.Compare)
	return p
}

// vouch notes the wanted members, and forgets refusals of changes that are no
// longer needed.
func (l *ledger) vouch(goal Desired) {
	for _, w := range goal.Wanted {
		if e := l.entries[w.Member]; e != nil {
			e.vouched, e.pod, e.keptSince = true, refOf(w.Pod), time.Time{}
			e.graceSince = time.Time{}
			e.lastResort = goal.LastResort
		}
	}
	if len(l.limits) == 0 {
		return
	}
	isWanted := memberSet(goal.Wanted)
	for m := range l.limits {
		e := l.entries[m]
		toAdd := isWanted[m] && (e == nil || !e.State.Present())
		toRemove := !isWanted[m] && e != nil && e.State != Draining
		if !toAdd && !toRemove && !l.flying[m] {
			l.forgive(m)
		}
	}
}

func (l *ledger) forgive(m Member) {
	delete(l.refusals, m)
	delete(l.limits, m)
}

// fit divides additions into those that keep the set within a limit, and the rest.
func (l *ledger) fit(additions []Wanted, limit int) (fitting, capped []Wanted) {
	if limit == 0 || len(additions) == 0 {
		return additions, nil
	}
	room := limit
	for _, e := range l.entries {
		if e.State != Unlisted {
			room--
		}
	}
	// A member that reads miss may be there already, so it has the first call on the room.
	additions = slices.Clone(additions)
	isNew := func(w Wanted) int {
		if l.entries[w.Member] == nil {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(additions, func(a, b Wanted) int { return isNew(a) - isNew(b) })
	for _, w := range additions {
		switch {
		case l.health(w.Member).State == Draining: // It has its place.
			fitting = append(fitting, w)
		case room > 0:
			fitting, room = append(fitting, w), room-1
		default:
			capped = append(capped, w)
			l.forgive(w.Member)
		}
	}
	return fitting, capped
}

func memberSet(wanted []Wanted) map[Member]bool {
	set := make(map[Member]bool, len(wanted))
	for _, w := range wanted {
		set[w.Member] = true
	}
	return set
}

// wrote records a change that the remote acknowledged.
func (l *ledger) wrote(m Member, health Health, now time.Time) {
	l.entries[m] = &entry{Health: health, vouched: health.State != Draining, wroteAt: now}
	l.forgive(m)
	if health.State == Draining {
		l.left[m], l.fell[m] = now, now
	}
}

// mayHaveAdded records an addition whose outcome is unknown.
func (l *ledger) mayHaveAdded(m Member) { l.entries[m] = &entry{vouched: true} }

func (l *ledger) refuse(m Member, err error, now time.Time) {
	backoff := time.Second
	if earlier := l.refusals[m]; earlier != nil {
		backoff = min(2*earlier.backoff, engine.MaxBackoff)
	}
	l.refusals[m] = &refusal{err: err, backoff: backoff, retryAt: now.Add(backoff)}
}

func (l *ledger) mayTry(m Member, now time.Time) bool {
	r := l.refusals[m]
	return !l.flying[m] && (r == nil || !now.Before(r.retryAt))
}

// refused lists the standing refusals, and the time of the first retry.
func (l *ledger) refused() (all []Refusal, retryAt time.Time) {
	for m, r := range l.refusals {
		all = append(all, Refusal{Member: m, Err: r.err})
		if !l.flying[m] {
			retryAt = reconciler.Earlier(retryAt, r.retryAt)
		}
	}
	slices.SortFunc(all, func(a, b Refusal) int { return a.Compare(b.Member) })
	return all, retryAt
}
