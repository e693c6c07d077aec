package membership

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/cloud"
)

// apply carries out the plan: it removes members (the cloud's targets) first, which makes room, and then adds the new ones.
func (r *syncRun) apply(ctx context.Context) error {
	for _, w := range r.plan.overCap {
		delete(r.retries, w.Member) // It is tried again when there is room, and needs no timer.
	}
	if err := r.applyRemovals(ctx, r.plan.removals); err != nil {
		return err
	}
	if r.additionsMustWait() {
		return nil
	}
	if err := r.add(ctx, r.plan.add); err != nil {
		return err
	}
	// A pod that reuses an address passes its readiness gate only after a read has shown the address not yet healthy.
	// The next poll may be too late for that.
	s := r.snapshot()
	if slices.ContainsFunc(r.plan.add, func(w Wanted) bool {
		return s.managesGate(w) && s.addressReused(w.Member) && slices.Contains(r.outcome.Added, w.Member)
	}) {
		return r.read(ctx)
	}
	return nil
}

// applyRemovals removes the unwanted members, except those that uncached reads show to be wanted and those that must be kept.
func (r *syncRun) applyRemovals(ctx context.Context, planned removals) error {
	confirmed, err := r.confirmUnwanted(ctx, planned.unknown)
	if err != nil {
		return err
	}
	unwanted := slices.Concat(planned.departed, confirmed)
	kept, err := r.keepLastServing(ctx, slices.Concat(unwanted, planned.unknownKept))
	if err != nil {
		return err
	}
	_, released := partition(planned.unknownKept, kept.Has)
	released, err = r.confirmUnwanted(ctx, released)
	if err != nil {
		return err
	}
	unwanted = append(slices.DeleteFunc(unwanted, kept.Has), released...)
	slices.SortFunc(unwanted, Member.Compare)
	return r.remove(ctx, unwanted)
}

// keepLastServing returns the unwanted members that [planKeep] keeps, and records its decision.
func (r *syncRun) keepLastServing(ctx context.Context, unwanted []Member) (sets.Set[Member], error) {
	if len(unwanted) == 0 {
		r.wait = waitState{}
		return nil, nil
	}
	_, serving, err := r.observeServing(ctx, unwanted)
	if err != nil {
		return nil, err
	}
	facts, err := r.observeKeepFacts(ctx, serving)
	if err != nil {
		return nil, err
	}
	r.keep = planKeep(r.snapshot(), serving, facts)
	r.wait = r.keep.nextWait
	r.outcome.Wait = r.keep.Wait
	for m, state := range r.keep.nextStates {
		r.members[m].keep = state
	}
	for _, m := range r.keep.Members {
		delete(r.retries, m) // A refused removal is not retried during the wait, and must set no timer.
	}
	return sets.New(r.keep.Members...), nil
}

func (r *syncRun) remove(ctx context.Context, members []Member) error {
	changes := make([]Wanted, len(members))
	for i, m := range members {
		changes[i].Member = m
	}
	return r.send(changes, func(batch []Wanted) error {
		members := Members(batch)
		op, err := r.remote.Remove(ctx, members)
		if op != nil {
			r.trackOperation(&operation{Operation: op, members: members, removal: true})
		} else {
			r.finishRemoval(members, err)
		}
		return err
	})
}

func (r *syncRun) finishRemoval(members []Member, err error) {
	now := r.env.Clock.Now()
	if err != nil {
		r.readBeforeRemoving = cloud.Classify(err) == cloud.Unanswered
		if r.readBeforeRemoving && r.opts.Async {
			r.lateRequests.Add(now)
		}
		return
	}
	for _, m := range members {
		if was := r.member(m); was.drifted && was.State.Present() && !was.seenWanted {
			r.opts.Metrics.record(r.opts.Metrics.drift, 1, repairRemoved)
		}
		r.recordRemoved(m, now)
	}
	r.outcome.Removed = append(r.outcome.Removed, members...)
}

func (r *syncRun) add(ctx context.Context, wanted []Wanted) error {
	return r.send(wanted, func(batch []Wanted) error {
		op, err := r.remote.Add(ctx, batch)
		if op != nil {
			r.trackOperation(&operation{Operation: op, members: Members(batch)})
			return nil
		}
		if cloud.Classify(err) == cloud.Refused && !blamesBatch(err) {
			r.rejected = memberSet(batch)
		}
		r.finishAddition(Members(batch), err)
		return err
	})
}

func (r *syncRun) finishAddition(members []Member, err error) {
	now := r.env.Clock.Now()
	if cloud.Classify(err) == cloud.Unanswered {
		r.lateRequests.Add(now)
	}
	for _, m := range members {
		if err == nil {
			if was := r.member(m); was.drifted && !was.State.Present() {
				r.opts.Metrics.record(r.opts.Metrics.drift, 1, repairAdded)
			}
			r.recordAdded(m, r.opts.AddedHealth, now)
			r.outcome.Added = append(r.outcome.Added, m)
		} else if !blamesBatch(err) {
			r.recordMaybeAdded(m)
		}
	}
}

// send makes one kind of change, in batches.
func (r *syncRun) send(changes []Wanted, call func(batch []Wanted) error) error {
	unsent, err := r.retries.sendInBatches(changes, r.opts.BatchSize, r.env.Clock.Now, call)
	if errors.Is(err, ErrGone) {
		clear(r.members)
		clear(r.writes)
	}
	// Refused changes have timers of their own.
	if slices.ContainsFunc(unsent, func(w Wanted) bool { return !r.retries.refused(w.Member) }) {
		r.outcome.Unfinished = true
	}
	return err
}
