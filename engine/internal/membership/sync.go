package membership

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A syncRun is one call of [Set.Sync]. Whatever must outlast the call is in the [Set].
type syncRun struct {
	*Set
	desired   desiredSet
	startedAt time.Time

	plan    plan
	keep    keepPlan
	outcome Outcome
	// pollWait is set if a read was due, and had to wait for the request budget.
	pollWait time.Duration
	// addWait is the answer of [Options.AddWait], or nil if that has not been asked.
	addWait *time.Duration
	// hasRead is set once a read has succeeded.
	hasRead bool
	// rejected holds a batch of additions that the cloud refused without blaming any member (any one target).
	rejected sets.Set[Member]
}

// Sync moves the remote set towards the desired one, and reports health to the pods' readiness gates.
func (s *Set) Sync(ctx context.Context, desired Desired) (Outcome, error) {
	r := &syncRun{Set: s, desired: newDesiredSet(desired), startedAt: s.env.Clock.Now()}
	err := r.syncMembers(ctx)
	r.countMembers()
	s.throttled = cloud.Classify(err) == cloud.Throttled
	if err != nil {
		r.recordFailure(ctx, err)
		return r.outcome, err
	}
	err = r.updateGates(ctx, memberSet(r.plan.overCap))
	r.schedule()
	return r.outcome, err
}

func (r *syncRun) snapshot() snapshot {
	return snapshot{observed: r.observed, desired: r.desired, opts: &r.opts, startedAt: r.startedAt, now: r.env.Clock.Now()}
}

func (r *syncRun) syncMembers(ctx context.Context) error {
	r.abandonDrains()
	r.recordDesired(r.desired)
	ended, serving, err := r.observeServing(ctx, planRemovals(r.snapshot()).departed)
	if err != nil {
		return err
	}
	// A pod that has ended is losing requests, so its removal does not wait for a read.
	if !r.readBeforeRemoving {
		if err := r.remove(ctx, ended); err != nil {
			return err
		}
	}
	r.pollOperations(ctx)

	s := r.snapshot()
	r.plan = planChanges(s)
	if r.readValid && r.additionsMustWait() {
		r.plan.add = nil
	}
	if mustRead(s, r.plan, serving) || pollDue(s, r.plan) && r.mayPoll() {
		readErr := r.read(ctx)
		if readErr != nil {
			// The members that the cache has seen leave can go without a read.
			r.readValid = r.readValid && cloud.Classify(readErr) == cloud.Throttled
			return cmp.Or(r.applyRemovals(ctx, removals{departed: r.plan.departed}), readErr)
		}
		r.plan = planChanges(r.snapshot())
		r.confirmedAbsent = memberSet(r.plan.add)
	}
	return r.apply(ctx)
}

// additionsMustWait reports whether the plan's additions have to wait for the request budget.
// It asks at most once in a sync, because asking takes a place in a queue.
func (r *syncRun) additionsMustWait() bool {
	if len(r.plan.add) > 0 && r.addWait == nil && r.opts.AddWait != nil {
		r.addWait = new(r.opts.AddWait())
		r.outcome.Queued = *r.addWait > 0
	}
	return r.outcome.Queued
}

func (r *syncRun) mayPoll() bool {
	r.pollWait = r.remote.PollWait()
	return r.pollWait == 0
}

// countMembers puts what the set now holds into the outcome and the metrics, whether or not the sync has failed.
func (r *syncRun) countMembers() {
	if len(r.outcome.Added) > 0 {
		r.recordDesired(r.desired)
	}
	expectedToSucceed := func(m Member) bool { return r.inProgress.Has(m) && !r.retries.refused(m) }
	adding := slices.ContainsFunc(r.operations, func(op *operation) bool { return !op.removal && expectedToSucceed(op.members[0]) })
	empty := r.HasRead() && !adding
	var counts stateCounts
	for m, member := range r.members {
		counts[member.State]++
		if !r.desired.isForeign(m) || r.desired.wants(m) {
			r.used = r.used || member.State != Unlisted
			empty = empty && (!member.State.Present() || expectedToSucceed(m))
		}
	}
	r.outcome.Empty = empty
	r.outcome.Used = r.used
	if r.HasRead() {
		r.opts.Metrics.countMembers(r.opts.Name, counts)
	}
}

func (r *syncRun) recordFailure(ctx context.Context, err error) {
	// A throttled request changed nothing. A read after it could take every rate-limit token
	// from the retry, unless reads have a budget of their own.
	r.readValid = r.readValid && r.throttled && !r.opts.Async
	r.canDetectDrift = r.canDetectDrift && cloud.Classify(err) != cloud.Unanswered
	if delay := r.lateRequests.SettleDelay(r.env.Clock.Now()); r.closed && delay > 0 {
		r.outcome.AwaitingLateAdd = true
		r.outcome.Recheck = delay
	}
	// One member's failure must not keep the other pods' gates closed.
	if r.hasRead {
		if err := r.updateGates(ctx, r.rejected); err != nil {
			r.env.Log.Error(err, "reporting to gates after a failed change")
		}
	}
}

// schedule lists the refusals in the outcome, and sets its timer to the first thing that the set waits for.
func (r *syncRun) schedule() {
	s := r.snapshot()
	var next time.Time
	wakeAt := func(at time.Time) { next = reconciler.Earlier(next, at) }
	for m, retry := range r.retries {
		if retry.err == nil {
			continue
		}
		r.outcome.Refused = append(r.outcome.Refused, Refusal{Member: m, Removal: !r.desired.wants(m), Err: retry.err})
		if !r.inProgress.Has(m) {
			wakeAt(retry.backoff.RetryAt())
		}
	}
	slices.SortFunc(r.outcome.Refused, func(a, b Refusal) int { return a.Compare(b.Member) })
	for _, w := range r.plan.overCap {
		r.outcome.Refused = append(r.outcome.Refused, Refusal{Member: w.Member, Err: CapError(r.opts.MaxMembers)})
	}
	if r.outcome.Queued { // Retries that are due wait in the same queue.
		next = s.now.Add(*r.addWait)
	}
	if r.pollWait > 0 {
		wakeAt(s.now.Add(r.pollWait))
	} else {
		wakeAt(nextRead(s, r.plan))
	}
	wakeAt(r.keep.recheckAt(s.now))
	for _, op := range r.operations {
		wakeAt(op.Due())
	}
	if r.desired.CacheIncomplete || len(r.desired.Undecided) > 0 {
		wakeAt(s.now.Add(r.cacheBackoff.AfterStaleCache(s.now)))
	} else {
		r.cacheBackoff.Reset()
	}
	r.outcome.AwaitingLateAdd = r.closed && s.awaitsLateRequest()
	r.outcome.Recheck = max(next.Sub(s.now), time.Millisecond)
}
