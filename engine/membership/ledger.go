package membership

import (
	"slices"
	"time"

	"github.com/towtank/towtank/engine"
)

// readLag is how long our own write is believed over a read that contradicts it.
const readLag = 10 * time.Second

// A ledger is what we believe about a remote set: the last read, corrected by
// what we did since. It decides what to change, and makes no calls.
type ledger struct {
	entries  map[Member]*entry
	refusals map[Member]*refusal
}

type entry struct {
	Health
	// vouched is set once the cache has shown the member as wanted. If it later
	// does not, the cache has seen it leave, and is not merely behind.
	vouched bool
	wroteAt time.Time
}

type refusal struct {
	err     error
	backoff time.Duration
	retryAt time.Time
}

func newLedger() ledger {
	return ledger{entries: map[Member]*entry{}, refusals: map[Member]*refusal{}}
}

func (l ledger) health(m Member) Health {
	if e := l.entries[m]; e != nil {
		return e.Health
	}
	return Health{}
}

// observe takes in a read that began at the given time. If the read contradicts
// a recent write, it returns when to look again; otherwise the zero time.
func (l ledger) observe(listed map[Member]Health, at time.Time) (lookAgain time.Time) {
	for m, e := range l.entries {
		health, shown := listed[m]
		switch believedUntil := e.wroteAt.Add(readLag); {
		case at.Before(believedUntil) && health.State.present() != e.State.present():
			lookAgain = earlier(lookAgain, believedUntil)
		case !shown && e.State == Draining:
			delete(l.entries, m)
		default:
			// A member that drops out of the listing stays in the ledger, so
			// that it is still removed in the end if the read was wrong.
			e.Health = health
			e.vouched = e.vouched && health.State != Draining
		}
	}
	for m, health := range listed {
		if l.entries[m] == nil {
			l.entries[m] = &entry{Health: health}
		}
	}
	return lookAgain
}

// A plan is the difference between the ledger and the wanted members, sorted.
type plan struct {
	add []Wanted
	// remove left while we watched; strangers were never seen to be wanted.
	remove, strangers []Member
}

// plan leaves out members whose refusal is too recent to try again.
func (l ledger) plan(wanted []Wanted, now time.Time) plan {
	var p plan
	isWanted := make(map[Member]bool, len(wanted))
	for _, w := range wanted {
		if !isWanted[w.Member] && !l.health(w.Member).State.present() && l.mayTry(w.Member, now) {
			p.add = append(p.add, w)
		}
		isWanted[w.Member] = true
	}
	for m, e := range l.entries {
		switch {
		case isWanted[m] || e.State == Draining || !l.mayTry(m, now):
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
func (l ledger) vouch(wanted []Wanted) {
	for _, w := range wanted {
		if e := l.entries[w.Member]; e != nil {
			e.vouched = true
		}
	}
	if len(l.refusals) == 0 {
		return
	}
	isWanted := memberSet(wanted)
	for m := range l.refusals {
		e := l.entries[m]
		toAdd := isWanted[m] && (e == nil || !e.State.present())
		toRemove := !isWanted[m] && e != nil && e.State != Draining
		if !toAdd && !toRemove {
			delete(l.refusals, m)
		}
	}
}

func memberSet(wanted []Wanted) map[Member]bool {
	set := make(map[Member]bool, len(wanted))
	for _, w := range wanted {
		set[w.Member] = true
	}
	return set
}

// wrote records a change that the remote acknowledged.
func (l ledger) wrote(m Member, health Health, now time.Time) {
	l.entries[m] = &entry{Health: health, vouched: health.State != Draining, wroteAt: now}
	delete(l.refusals, m)
}

// mayHaveAdded records an addition whose outcome is unknown.
func (l ledger) mayHaveAdded(m Member) { l.entries[m] = &entry{vouched: true} }

func (l ledger) refuse(m Member, err error, now time.Time) {
	backoff := time.Second
	if earlier := l.refusals[m]; earlier != nil {
		backoff = min(2*earlier.backoff, engine.MaxBackoff)
	}
	l.refusals[m] = &refusal{err: err, backoff: backoff, retryAt: now.Add(backoff)}
}

func (l ledger) mayTry(m Member, now time.Time) bool {
	r := l.refusals[m]
	return r == nil || !now.Before(r.retryAt)
}

// refused lists the standing refusals, and the time of the first retry.
func (l ledger) refused() (all []Refusal, retryAt time.Time) {
	for m, r := range l.refusals {
		all = append(all, Refusal{Member: m, Err: r.err})
		retryAt = earlier(retryAt, r.retryAt)
	}
	slices.SortFunc(all, func(a, b Refusal) int { return a.Compare(b.Member) })
	return all, retryAt
}

// earlier treats the zero time as never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
