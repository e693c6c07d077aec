package ingress

import (
	"maps"
	"time"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/consistency"
)

const (
	// longLag is how long a write is held against reads that never show it.
	longLag = 5 * time.Minute
	// releaseWait is how long others have to claim a rule that we have released.
	releaseWait = time.Minute
)

// A journal is what we did to one group lately, which its reads may not show. It makes no calls.
type journal struct {
	writes   map[rule]written
	refusals map[rule]refusal
	// released holds since when each rule is known to be released by us.
	released map[rule]time.Time
	// addsLand and revokesLand are when requests of unknown fate can no longer take effect.
	addsLand, revokesLand time.Time
}

type written struct {
	at      time.Time
	revoked bool
	// mark is unmanaged if EC2 only said that the rule exists.
	mark mark
}

type refusal struct {
	err     error
	backoff time.Duration
	retryAt time.Time
}

func newJournal() *journal {
	return &journal{writes: map[rule]written{}, refusals: map[rule]refusal{}, released: map[rule]time.Time{}}
}

// correct returns what the group holds, given a read that began at that time. Where the two
// disagree for long, it takes the side on which a mistake costs a call and closes no port.
func (j *journal) correct(read map[rule]mark, wanted map[rule][]rule, at time.Time) map[rule]mark {
	listed := make(map[rule]mark, len(read))
	maps.Copy(listed, read)
	for r, w := range j.writes {
		m, shown := read[r]
		agrees := shown != w.revoked && (!w.mark.managed || m.String() == w.mark.String())
		switch age := at.Sub(w.at); {
		case agrees && age >= consistency.RequestLanding || age >= longLag:
			delete(j.writes, r)
		case agrees:
		case w.revoked:
			delete(listed, r)
		case age < readLag || !shown && wanted[r] == nil:
			listed[r] = w.mark
		}
	}
	maps.DeleteFunc(j.refusals, func(r rule, _ refusal) bool {
		_, there := listed[r]
		return !there && wanted[r] == nil
	})
	return listed
}

// releaseDue returns when a rule that we have released may be revoked.
func (j *journal) releaseDue(r rule, now time.Time) time.Time {
	if j.released[r].IsZero() {
		j.released[r] = now
	}
	return j.released[r].Add(releaseWait)
}

func (j *journal) record(r rule, w written) {
	j.writes[r] = w
	delete(j.refusals, r)
	delete(j.released, r)
}

func (j *journal) refuse(r rule, err error, now time.Time) {
	backoff := min(max(2*j.refusals[r].backoff, time.Second), engine.MaxBackoff)
	j.refusals[r] = refusal{err: err, backoff: backoff, retryAt: now.Add(backoff)}
}

func (j *journal) mayTry(r rule, now time.Time) bool { return !now.Before(j.refusals[r].retryAt) }
