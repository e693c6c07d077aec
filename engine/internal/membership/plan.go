package membership

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A snapshot is the input of the planners. They change nothing in it, and of its
// callbacks they use only the predicate [Desired.Foreign].
type snapshot struct {
	*observed
	desired desiredSet
	opts    *Options
	// startedAt is when the sync began.
	startedAt, now time.Time
}

// A desiredSet is a [Desired] with an index of its members (targets).
type desiredSet struct {
	Desired
	wanted sets.Set[Member]
}

func newDesiredSet(desired Desired) desiredSet {
	return desiredSet{Desired: desired, wanted: memberSet(desired.Wanted)}
}

func (d desiredSet) wants(m Member) bool { return d.wanted.Has(m) }

// claims reports whether a member is wanted, or may turn out to be (see [Desired.Undecided]).
func (d desiredSet) claims(m Member) bool { return d.wants(m) || d.Undecided[m.ID] }

func (d desiredSet) claimsAny() bool { return len(d.Wanted)+len(d.Undecided) > 0 }

// isForeign reports whether a member is left to another owner of a shared set.
func (d desiredSet) isForeign(m Member) bool { return d.Foreign != nil && d.Foreign(m) }

// A plan is the changes that would make the remote set equal to the desired one. The lists are sorted.
// Before any removal is made, [planKeep] takes out those that must wait for a replacement.
type plan struct {
	add []Wanted
	// overCap holds the additions for which [Options.MaxMembers] leaves no room.
	overCap []Wanted
	removals
}

// removals groups the unwanted members by how certain it is that they are unwanted.
type removals struct {
	// departed members were wanted, and the cache has seen them leave.
	departed []Member
	// unknown members were never seen to be wanted, which may only mean that the cache is behind.
	// An uncached read must confirm that they are unwanted.
	unknown []Member
	// unknownKept members were confirmed as unwanted once, and then kept because they still serve. They are confirmed again before they go.
	unknownKept []Member
}

// planChanges leaves out the members that have an operation in progress, or are backing off.
func planChanges(s snapshot) plan {
	var missing []Wanted
	for _, w := range s.desired.Wanted {
		if !s.health(w.Member).State.Present() && !s.desired.Postponed[w.Member] && s.mayChange(w.Member) {
			missing = append(missing, w)
		}
	}
	slices.SortStableFunc(missing, func(a, b Wanted) int { return a.Compare(b.Member) })
	missing = slices.CompactFunc(missing, func(a, b Wanted) bool { return a.Member == b.Member })
	add, overCap := s.fitUnderCap(missing)
	return plan{add: add, overCap: overCap, removals: planRemovals(s)}
}

func planRemovals(s snapshot) removals {
	var r removals
	for m, state := range s.members {
		switch {
		case s.desired.claims(m) || state.State == Draining || s.desired.isForeign(m) || !s.mayChange(m):
		case state.seenWanted:
			r.departed = append(r.departed, m)
		case state.keep.since.IsZero() && state.keep.graceSince.IsZero():
			r.unknown = append(r.unknown, m)
		default:
			r.unknownKept = append(r.unknownKept, m)
		}
	}
	slices.SortFunc(r.departed, Member.Compare)
	slices.SortFunc(r.unknown, Member.Compare)
	slices.SortFunc(r.unknownKept, Member.Compare)
	return r
}

func (s snapshot) mayChange(m Member) bool {
	return !s.inProgress.Has(m) && s.retries[m].backoff.Due(s.now)
}

// fitUnderCap divides additions into those that keep the set within [Options.MaxMembers], and the rest.
func (s snapshot) fitUnderCap(additions []Wanted) (fitting, overCap []Wanted) {
	room := s.opts.MaxMembers
	if room == 0 || len(additions) == 0 {
		return additions, nil
	}
	for _, state := range s.members {
		if state.State != Unlisted {
			room--
		}
	}
	// A known member that reads do not show may be there already, so it gets its room first.
	known, others := partition(additions, func(w Wanted) bool { return s.members[w.Member] != nil })
	for _, w := range append(known, others...) {
		switch {
		case s.health(w.Member).State == Draining: // It has been counted.
			fitting = append(fitting, w)
		case room > 0:
			fitting = append(fitting, w)
			room--
		default:
			overCap = append(overCap, w)
		}
	}
	return fitting, overCap
}

// mustRead reports whether a plan needs a fresh read before it is carried out.
// It is also given the departed members that still serve.
func mustRead(s snapshot, p plan, serving []Member) bool {
	if !s.readValid || slices.ContainsFunc(p.add, s.needsReadToAdd) {
		return true
	}
	// During a grace period, the read can wait if it is likely to let the member go.
	inGrace := func(m Member) bool { return s.inGrace(m, s.member(m).keep, s.wait.nodes) }
	if slices.ContainsFunc(serving, inGrace) && s.replacements().Healthy {
		_, serving = partition(serving, inGrace)
	}
	// A member that serves goes only if another is healthy now. Once it is being kept, the regular polls check for that.
	notYetKept := func(m Member) bool { return s.member(m).keep.since.IsZero() && !s.retries.refused(m) }
	return !s.throttled && slices.ContainsFunc(serving, notYetKept)
}

// needsReadToAdd reports whether a read must come before an addition. See address reuse, in plan_gate.go.
func (s snapshot) needsReadToAdd(w Wanted) bool {
	unconfirmed := !s.confirmedAbsent.Has(w.Member)
	if !s.opts.Async {
		return unconfirmed
	}
	// While a member waited for its retry, an operation that we know nothing of may have added it.
	return unconfirmed && s.managesGate(w) || s.retries.refused(w.Member)
}

// pollDue reports whether a read that can wait is due. After throttling, additions get the budget first.
func pollDue(s snapshot, p plan) bool {
	return (len(p.add) == 0 || !s.throttled) && !s.now.Before(nextRead(s, p))
}

// nextRead returns when the remote set is next to be read.
func nextRead(s snapshot, p plan) time.Time {
	due := s.readDue
	pollEvery := func(interval time.Duration) { due = reconciler.Earlier(due, s.readAt.Add(interval)) }
	if s.awaitsLateRequest() {
		due = reconciler.Earlier(due, s.lateRequests.SettledAt())
	}
	if len(p.overCap) > 0 {
		pollEvery(s.opts.IdlePoll)
	}
	if s.wait.active && (s.desired.claimsAny() || s.wait.elsewhere.Listed) {
		pollEvery(replacementPoll)
	}
	for _, w := range s.desired.Wanted {
		state := s.health(w.Member).State
		switch {
		case !state.Present() || !s.managesGate(w):
		case state == Idle:
			pollEvery(s.opts.IdlePoll)
		case state != Healthy || !isTrue(s.gateCondition(w.Pod)):
			pollEvery(s.opts.GatePoll)
		}
	}
	return due
}

// awaitsLateRequest reports whether the set must be read again once its unanswered requests can no longer take effect.
// A set that is not closed, and has one owner and synchronous writes, leaves that to its ordinary reads.
func (s snapshot) awaitsLateRequest() bool {
	return (s.closed || s.opts.Async || s.desired.Foreign != nil) && !s.lateRequests.Settled(s.readAt)
}

// neverAdded reports whether a known member has never been in the remote set: no read
// has shown it, and no unanswered request can have added it unseen.
func (s snapshot) neverAdded(m Member) bool {
	state := s.member(m)
	lastUnansweredAt := s.lateRequests.SettledAt().Add(-consistency.RequestLanding)
	return state.State == Unlisted && state.listedAt.IsZero() && !s.awaitsLateRequest() && !s.readAt.Before(lastUnansweredAt)
}

// partition divides a list by a test, into new slices.
func partition[T any](all []T, test func(T) bool) (passed, failed []T) {
	for _, item := range all {
		if test(item) {
			passed = append(passed, item)
		} else {
			failed = append(failed, item)
		}
	}
	return passed, failed
}
