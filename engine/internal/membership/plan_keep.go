package membership

import (
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/internal/reconciler"
)

// This file implements make-before-break: a set (such as a target group) keeps the members (targets) that it no longer wants,
// but that still serve, for as long as it has no other healthy one.
//
//  1. A member whose pod or node has ended is removed at once, with no read first.
//  2. Any other removal follows a read. It goes ahead if a replacement is healthy in every load balancer in which the member is healthy.
//  3. Otherwise the member is kept, if the [Workload] expects a replacement, for up to [Options.ReplacementTimeout].
//  4. If it expects none, the member is kept for emptyGrace or firstPodGrace, and the set is then emptied.
//  5. A member that would go only because of its node's state first has a grace period; see plan_grace.go.

const (
	// DefaultReplacementTimeout leaves time for a node to join, a pod to start, and an NLB to check it.
	DefaultReplacementTimeout = 15 * time.Minute

	// emptyGrace lets the rest of one change arrive, such as the EndpointSlice that replaces another.
	emptyGrace = time.Second
	// firstPodGrace is longer, for a Deployment that is applied after its Service, and must then make a pod.
	firstPodGrace = 10 * time.Second
	// reportAfter is how long a wait must last to be worth a write to the status.
	reportAfter = 5 * time.Second
	// replacementPoll is the time between reads of a replacement's health, and between looks at the workload.
	replacementPoll = 5 * time.Second
	// uncheckedWait is how long a replacement must be listed where no member at all shows as healthy.
	// Such a balancer fails open, or does not report its checks.
	uncheckedWait = time.Minute
)

// A keepState is what is remembered about keeping one unwanted member.
type keepState struct {
	// since is when it began to wait for a replacement, and graceSince when its grace period began.
	since, graceSince time.Time
	// lastResort is set if it has stayed while its node was not ready, because there was no other member.
	lastResort bool
}

// A waitState is what a set remembers for as long as it has unwanted members.
type waitState struct {
	// active is set once a member has been kept for a replacement.
	active bool
	// emptyAt is when the set is emptied, if no replacement is expected.
	emptyAt time.Time
	// elsewhere describes the replacements in other sets, as [Desired.Elsewhere] gave them at elsewhereAt.
	elsewhere   Replacements
	elsewhereAt time.Time
	nodes       nodeChanges
}

// keepFacts are the inputs of [planKeep] that a snapshot does not have.
type keepFacts struct {
	// overCap is set if [Options.MaxMembers] leaves no room for some addition.
	overCap bool
	// noChecks is set if [Options.ShowsChecks] has answered no. That is asked only just after a read,
	// and the read then counts as recent however long the answer has taken.
	noChecks bool
	// awaited is why a replacement is expected, or ""; see [Workload.Awaited].
	awaited Cause
}

// A keepPlan says which unwanted members stay for now.
type keepPlan struct {
	// Wait lists the members that stay, sorted.
	Wait
	// nextStates and nextWait are to be remembered for the next sync.
	nextStates map[Member]keepState
	nextWait   waitState
	// deadline is when the wait for a replacement is first to be reported or, after that, times out.
	deadline time.Time
	// graceEndsAt is when the first grace period ends.
	graceEndsAt time.Time
}

// planKeep decides which of the unwanted members that still serve must stay.
func planKeep(s snapshot, serving []Member, facts keepFacts) keepPlan {
	p := keepPlan{nextWait: s.wait, nextStates: make(map[Member]keepState, len(serving))}
	for _, m := range serving {
		p.nextStates[m] = s.member(m).keep
	}
	kept := p.waitForReplacement(s, serving, facts)
	for _, m := range kept {
		p.nextStates[m] = keepState{since: p.nextStates[m].since, lastResort: s.member(m).servingState == NodeNotReady}
		p.nextWait.active = true
	}
	_, removable := partition(serving, sets.New(kept...).Has)
	kept = append(kept, p.waitForGrace(s, removable)...)
	if len(kept) > 0 {
		p.Members = slices.SortedFunc(slices.Values(kept), Member.Compare)
		p.Timeout = s.opts.ReplacementTimeout
	}
	return p
}

// waitForReplacement returns the serving members that the set cannot yet do without, and starts their timeouts.
func (p *keepPlan) waitForReplacement(s snapshot, serving []Member, facts keepFacts) []Member {
	if len(serving) == 0 {
		return nil
	}
	own := s.replacements()
	kept := s.awaitingReplacement(serving, own)
	var began time.Time
	for _, m := range kept {
		state := p.nextStates[m]
		state.since = reconciler.Earlier(state.since, s.now)
		p.nextStates[m] = state
		began = reconciler.Earlier(began, state.since)
	}

	all := own.plus(s.wait.elsewhere)
	// An old member that has yet to be checked may well turn healthy before any new one does.
	if facts.noChecks || s.justRead() && !s.firstCheckPending(kept) {
		_, kept = partition(kept, sets.New(s.replacedByTime(kept, all)...).Has)
	}
	kept = s.unreplaced(kept, all)
	if len(kept) == 0 {
		return nil
	}

	cause := facts.awaited
	if all.Wanted {
		cause = NotYetHealthy
	}
	p.nextWait.emptyAt = emptyAt(cause, p.nextWait.emptyAt, s.now)
	if !p.nextWait.emptyAt.IsZero() && !s.now.Before(p.nextWait.emptyAt) {
		return nil
	}
	p.deadline = began.Add(reportAfter)
	if !s.now.Before(p.deadline) {
		p.deadline = began.Add(s.opts.ReplacementTimeout)
		if cause != NoPodYet {
			p.Cause = cause
		}
	}
	if !own.Listed && s.lacksRoom(facts.overCap) {
		// The healthier half goes on serving while the others make room.
		healthy, others := partition(kept, s.getsRequests)
		return append(healthy, others...)[:(len(kept)+1)/2]
	}
	return kept
}

// awaitingReplacement returns the serving members that have no healthy replacement in this set, and whose wait has not timed out.
func (s snapshot) awaitingReplacement(serving []Member, own Replacements) []Member {
	waiting, _ := partition(s.unreplaced(serving, own), func(m Member) bool {
		since := s.member(m).keep.since
		return since.IsZero() || s.now.Sub(since) < s.opts.ReplacementTimeout
	})
	return waiting
}

// unreplaced returns the members that are healthy in a balancer in which no replacement is.
// If no replacement is healthy at all, that is every member.
func (s snapshot) unreplaced(members []Member, r Replacements) []Member {
	if !r.Healthy {
		return members
	}
	_, unreplaced := partition(members, func(m Member) bool { return r.HealthyIn.HasAll(s.health(m).HealthyIn...) })
	return unreplaced
}

// replacedByTime is for a set in which no old member is healthy either, so that the checks cannot tell old from new.
// It returns the members whose replacement has been listed for long enough.
func (s snapshot) replacedByTime(kept []Member, r Replacements) []Member {
	if r.listedAt.IsZero() || slices.ContainsFunc(kept, s.getsRequests) {
		return nil
	}
	replaced, _ := partition(kept, func(m Member) bool {
		return s.member(m).servingState == Unverified || s.now.Sub(r.listedAt) >= uncheckedWait
	})
	return replaced
}

func (s snapshot) justRead() bool { return s.readValid && s.now.Sub(s.readAt) <= replacementPoll }

func (s snapshot) firstCheckPending(members []Member) bool {
	return slices.ContainsFunc(members, func(m Member) bool { return s.health(m).FirstCheckPending })
}

// emptyAt returns when a set is emptied, given its own previous result in last. It is the zero time while a replacement is expected.
func emptyAt(cause Cause, last, now time.Time) time.Time {
	switch cause {
	case "":
		return reconciler.Earlier(last, now.Add(emptyGrace))
	case NoPodYet:
		return reconciler.Earlier(last, now.Add(firstPodGrace))
	default:
		return time.Time{}
	}
}

// lacksRoom reports whether the set is too full for a replacement, and no member is about to leave it.
func (s snapshot) lacksRoom(overCap bool) bool {
	for m, state := range s.members {
		if state.State == Draining || s.inProgress.Has(m) {
			return false
		}
	}
	for _, retry := range s.retries {
		if errors.Is(retry.err, ErrFull) {
			return true
		}
	}
	return overCap
}

// recheckAt returns when the kept members are to be considered again, or the zero time.
func (p keepPlan) recheckAt(now time.Time) time.Time {
	var next time.Time
	switch {
	case p.deadline.IsZero(): // No member waits for a replacement.
	case !p.nextWait.emptyAt.IsZero():
		next = p.nextWait.emptyAt
	case p.Cause == NodeState: // The pods and nodes are watched, and a whole cluster may be waiting.
		next = reconciler.Earlier(p.deadline, now.Add(3*replacementPoll))
	default:
		next = reconciler.Earlier(p.deadline, now.Add(replacementPoll))
	}
	return reconciler.Earlier(next, p.graceEndsAt)
}
