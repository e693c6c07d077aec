package membership

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// This file is make before break: a set keeps the members that it no longer wants,
// but that still serve, for as long as it has no other healthy one.
//
//  1. A member whose pod or node has ended is removed at once, with no read first.
//  2. Any other removal follows a read. It goes ahead if a member that is to stay is healthy, in each balancer in which it is.
//  3. Otherwise the member is kept, if the [Workload] has something on its way, up to [Options.ReplacementTimeout].
//  4. If it has nothing, the member is kept for emptyGrace or firstPodGrace, and the set is then emptied.
//  5. A member that would go for its node's state alone first has a grace period; see grace.go.

const (
	// DefaultReplacementTimeout leaves time for a node to join, a pod to start, and an NLB to check it.
	DefaultReplacementTimeout = 15 * time.Minute

	// emptyGrace lets the rest of one change arrive, such as the EndpointSlice that replaces another.
	emptyGrace = time.Second
	// firstPodGrace is longer, for a Deployment that is applied after its Service, and must then make a pod.
	firstPodGrace = 10 * time.Second
	// reportAfter is how long a wait must last to be worth a write to the status.
	reportAfter = 5 * time.Second
	// replacementPoll is the time between reads of a replacement's health, and between looks at what is on its way.
	replacementPoll = 5 * time.Second
	// unreportedWait is how long a replacement must be listed where no member at all shows as healthy.
	// Such a balancer fails open, or does not report its checks.
	unreportedWait = time.Minute
)

// A Cause says why a set has no healthy member among those that it wants.
type Cause string

// The causes, each as the end of a sentence.
const (
	NotYetHealthy Cause = "no replacement is healthy yet"
	NodeState     Cause = "only the state of their nodes speaks against them"
	SlicesMissing Cause = "the Service's endpoints are not published"
	// NoPodYet is never reported: within seconds there is a pod, or the set is emptied.
	NoPodYet Cause = "the Service selects no pod"
)

// A ServingState is what the cluster shows of a member that is no longer wanted.
type ServingState int

// The standings.
const (
	// Ended members answer no more requests, or are about to stop.
	Ended ServingState = iota
	// Unverified members are no pod and no node, so only the balancer's checks can tell.
	Unverified
	// StillServing members can answer requests.
	StillServing
	// NodeExcluded members can too, and only their node's taints or labels speak against them.
	NodeExcluded
	// NodeNotReady members last could, and only their node's readiness speaks against them.
	NodeNotReady
)

func (s ServingState) concernsNode() bool { return s == NodeExcluded || s == NodeNotReady }

// A Workload is the pods or the nodes behind a set, as the cache shows them.
type Workload interface {
	// StateOf is given a member that is no longer wanted, and the pod that it was last wanted for. It may fill that in if it is empty.
	StateOf(ctx context.Context, m Member, pod *PodRef) (ServingState, error)
	// Awaited says what may yet give the set a wanted member, or is "" if nothing will.
	Awaited(ctx context.Context) (Cause, error)
}

// A Wait is the members that a set keeps, though it does not want them.
type Wait struct {
	Members []Member
	// Cause is empty during the first seconds, in which most waits end.
	Cause   Cause
	Timeout time.Duration
}

// Err describes a wait that is worth reporting, and is otherwise nil.
func (w Wait) Err() error {
	if w.Cause == "" {
		return nil
	}
	members := w.Members[0].String()
	if more := len(w.Members) - 1; more > 0 {
		members += fmt.Sprintf(" and %d more", more)
	}
	return fmt.Errorf("keeping the last members that serve (%s), as %s; they go after %s at the latest (--replacement-timeout)", members, w.Cause, w.Timeout)
}

// waiting is what a set remembers of its present wait.
type waiting struct {
	active bool
	// emptyAt is when the set is emptied, if nothing is on its way.
	emptyAt time.Time
	// elsewhere is the last answer of [Desired.Elsewhere], and listedElsewhereAt when one first showed a replacement.
	elsewhere                      Replacements
	elsewhereAt, listedElsewhereAt time.Time
}

// stillServing divides unwanted members into those that have ended and those that serve.
func (p *pass) stillServing(ctx context.Context, unwanted []Member) (ended, serving []Member, err error) {
	if p.goal.Workload == nil || p.opts.ReplacementTimeout == 0 {
		return unwanted, nil, nil
	}
	for _, m := range unwanted {
		e := p.ledger.entries[m]
		if e == nil { // The whole set has been found gone.
			continue
		}
		if e.State == Unlisted && e.listedAt.IsZero() && !p.mayHaveMissedAddition() { // It has never been there.
			e.standing = Ended
			ended = append(ended, m)
			continue
		}
		e.standing, err = p.goal.Workload.StateOf(ctx, m, &e.pod)
		switch {
		case err != nil:
			return nil, nil, fmt.Errorf("finding out whether %s still serves: %w", m, err)
		case e.standing == Ended:
			ended = append(ended, m)
		default:
			serving = append(serving, m)
			if e.pod.UID != "" && p.opts.OnKept != nil {
				p.opts.OnKept(e.pod.UID)
			}
		}
	}
	return ended, serving, nil
}

// mayHaveMissedAddition reports whether an unanswered request may have added a member that no read has shown.
func (p *pass) mayHaveMissedAddition() bool {
	gaveUpAt := p.inDoubtUntil.Add(-consistency.RequestLanding)
	return p.inDoubt() || p.readAt.Before(gaveUpAt)
}

// removals returns what the plan has to remove now. A stranger is confirmed by live reads before it is
// first kept, since the cache may only be behind, and again when it is let go.
func (p *pass) removals(ctx context.Context, todo plan) ([]Member, error) {
	isHeld := func(m Member) bool {
		e := p.ledger.entries[m]
		return p.isKept(m) || e != nil && !e.graceSince.IsZero()
	}
	confirmed, err := p.confirm(ctx, slices.DeleteFunc(slices.Clone(todo.strangers), isHeld))
	if err != nil {
		return nil, err
	}
	todo.remove = append(todo.remove, confirmed...)
	todo.strangers = slices.DeleteFunc(todo.strangers, func(m Member) bool { return !isHeld(m) })
	todo, err = p.keepLast(ctx, todo)
	if err != nil {
		return nil, err
	}
	released, err := p.confirm(ctx, todo.strangers)
	return slices.SortedFunc(slices.Values(append(todo.remove, released...)), Member.Compare), err
}

func (p *pass) isKept(m Member) bool {
	e := p.ledger.entries[m]
	return e != nil && !e.keptSince.IsZero()
}

// keepLast takes out of a plan the removals that must wait, and notes them in the outcome.
func (p *pass) keepLast(ctx context.Context, todo plan) (plan, error) {
	unwanted := slices.Concat(todo.remove, todo.strangers)
	if len(unwanted) == 0 {
		p.waiting = waiting{}
		p.nodeChanges = nodeChanges{}
		return todo, nil
	}
	_, serving, err := p.stillServing(ctx, unwanted)
	if err != nil {
		return plan{}, err
	}
	kept, err := p.lastServing(ctx, serving)
	if err != nil {
		return plan{}, err
	}
	for _, m := range kept {
		e := p.ledger.entries[m]
		e.lastResort = e.standing == NodeNotReady
		e.graceSince = time.Time{}
	}
	p.waiting.active = p.waiting.active || len(kept) > 0
	kept = append(kept, p.inGrace(slices.DeleteFunc(serving, sets.New(kept...).Has))...)
	if len(kept) == 0 {
		return todo, nil
	}
	for _, m := range kept {
		p.ledger.forgive(m) // What was refused is not tried again during the wait, and must set no timer.
	}
	isKept := sets.New(kept...).Has
	todo.remove, todo.strangers = slices.DeleteFunc(todo.remove, isKept), slices.DeleteFunc(todo.strangers, isKept)
	p.Wait.Members, p.Wait.Timeout = slices.SortedFunc(slices.Values(kept), Member.Compare), p.opts.ReplacementTimeout
	return todo, nil
}

// lastServing returns those of the unwanted members that still serve which the set cannot yet do without.
func (p *pass) lastServing(ctx context.Context, serving []Member) ([]Member, error) {
	if len(serving) == 0 {
		return nil, nil
	}
	own, listedAt := p.replacements()
	kept, began := p.withinTimeout(p.unreplaced(serving, own, Replacements{}))
	if len(kept) == 0 {
		return nil, nil
	}

	others := p.replacementsElsewhere(ctx)
	kept = p.withoutReplacedByTime(ctx, kept, reconciler.Earlier(listedAt, p.waiting.listedElsewhereAt))
	kept = p.unreplaced(kept, own, others)
	if len(kept) == 0 {
		return nil, nil
	}
	cause, err := p.cause(ctx, own.Wanted || others.Wanted)
	if err != nil {
		return nil, err
	}
	if !p.waiting.goesOn(cause, p.env.Clock.Now()) {
		return nil, nil
	}
	p.describeWait(cause, began)
	if !own.Listed && p.lacksRoom() {
		return p.healthierHalf(kept), nil
	}
	return kept, nil
}

// withinTimeout starts each member's wait. It returns those whose wait has not run out, and when the first of them began.
func (p *pass) withinTimeout(serving []Member) (kept []Member, began time.Time) {
	now := p.env.Clock.Now()
	for _, m := range serving {
		e := p.ledger.entries[m]
		e.keptSince = reconciler.Earlier(e.keptSince, now)
		if now.Sub(e.keptSince) < p.opts.ReplacementTimeout {
			kept = append(kept, m)
			began = reconciler.Earlier(began, e.keptSince)
		}
	}
	return kept, began
}

// withoutReplacedByTime is for a set in which no check tells the old members from the new, so that time must.
// It is given since when a replacement has been listed, or the zero time.
func (p *pass) withoutReplacedByTime(ctx context.Context, kept []Member, listedAt time.Time) []Member {
	now := p.env.Clock.Now()
	justRead := p.trusted && now.Sub(p.readAt) <= replacementPoll
	if !justRead || listedAt.IsZero() || slices.ContainsFunc(kept, p.isHealthy) {
		return kept
	}
	replaced := func(m Member) bool {
		return p.ledger.entries[m].standing == Unverified || now.Sub(listedAt) >= unreportedWait
	}
	if !slices.ContainsFunc(kept, replaced) || p.awaitsFirstCheck(ctx, kept) {
		return kept
	}
	return slices.DeleteFunc(kept, replaced)
}

// awaitsFirstCheck reports whether one of the old members has yet to be checked. It then may well be healthy before any new one is.
func (p *pass) awaitsFirstCheck(ctx context.Context, kept []Member) bool {
	unjudged := slices.ContainsFunc(kept, func(m Member) bool { return p.ledger.health(m).FirstCheckPending })
	return unjudged && (p.opts.ShowsChecks == nil || p.opts.ShowsChecks(ctx))
}

// goesOn notes what is on its way, if anything, and reports whether the members are still to be kept.
func (w *waiting) goesOn(cause Cause, now time.Time) bool {
	switch cause {
	case "":
		w.emptyAt = reconciler.Earlier(w.emptyAt, now.Add(emptyGrace))
	case NoPodYet:
		w.emptyAt = reconciler.Earlier(w.emptyAt, now.Add(firstPodGrace))
	default:
		w.emptyAt = time.Time{}
		return true
	}
	return now.Before(w.emptyAt)
}

// describeWait gives the outcome its cause, once the wait has lasted long enough to be reported.
func (p *pass) describeWait(cause Cause, began time.Time) {
	p.waitChangesAt = began.Add(reportAfter)
	if !p.env.Clock.Now().Before(p.waitChangesAt) {
		p.waitChangesAt = began.Add(p.opts.ReplacementTimeout)
		if cause != NoPodYet {
			p.Wait.Cause = cause
		}
	}
}

func (p *pass) cause(ctx context.Context, anyWanted bool) (Cause, error) {
	if anyWanted {
		return NotYetHealthy, nil
	}
	return p.goal.Workload.Awaited(ctx)
}

func (p *pass) isHealthy(m Member) bool {
	state := p.ledger.health(m).State
	return state == Healthy || state == Unchecked
}

// lacksRoom reports whether the set is too full for a replacement, and no member is about to leave it.
func (p *pass) lacksRoom() bool {
	for m, e := range p.ledger.entries {
		if e.State == Draining || p.ledger.flying[m] {
			return false
		}
	}
	refusals, _ := p.ledger.refused()
	return len(p.capped) > 0 || slices.ContainsFunc(refusals, func(r Refusal) bool { return errors.Is(r.Err, ErrFull) })
}

// healthierHalf returns the members that go on serving while the others make room.
func (p *pass) healthierHalf(kept []Member) []Member {
	healthy := slices.DeleteFunc(slices.Clone(kept), func(m Member) bool { return !p.isHealthy(m) })
	half := (len(kept) + 1) / 2
	return append(healthy, slices.DeleteFunc(kept, p.isHealthy)...)[:half]
}

// nextLook returns when a set that keeps members is to judge them again, or the zero time.
func (p *pass) nextLook() time.Time {
	switch now := p.env.Clock.Now(); {
	case p.waitChangesAt.IsZero(): // None is kept, but perhaps for a grace period.
		return time.Time{}
	case !p.waiting.emptyAt.IsZero():
		return p.waiting.emptyAt
	case p.Wait.Cause == NodeState: // Its pods and nodes are watched, and a whole cluster may be waiting.
		return reconciler.Earlier(p.waitChangesAt, now.Add(3*replacementPoll))
	default:
		return reconciler.Earlier(p.waitChangesAt, now.Add(replacementPoll))
	}
}
