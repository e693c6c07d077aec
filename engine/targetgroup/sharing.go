package targetgroup

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// converge moves a binding's group to the goal. Of a shared group, it removes only the tracked targets.
func (r *bindingReconciler) converge(ctx context.Context, b *binding, m *memory, goal membership.Desired) (membership.Outcome, error) {
	if b.Spec.MultiClusterTargetGroup {
		return r.convergeShared(ctx, b, m, goal)
	}
	outcome, err := m.set.Sync(ctx, goal)
	if err == nil && m.mayTrackTargets {
		var again time.Duration
		if again, err = r.discardTrackedTargets(ctx, b); err == nil {
			m.remote.tracked, m.mayTrackTargets = nil, again > 0
			outcome.Recheck = reconciler.Sooner(outcome.Recheck, again)
		}
	}
	return outcome, err
}

func (r *bindingReconciler) convergeShared(ctx context.Context, b *binding, m *memory, goal membership.Desired) (membership.Outcome, error) {
	if m.remote.tracked == nil {
		// If the binding has had the group to itself until now, all that it knows of is its own.
		m.remote.tracked = m.newTrackedTargets(r.env, b)
		for member, state := range m.set.Known() {
			if state != membership.Draining {
				m.remote.tracked.ours.Insert(member)
			}
		}
	}
	tracked := m.remote.tracked
	// A departing pod does not wait for the ConfigMap, once that has been read. Clean-up needs the last word.
	var unread error
	if tracked.listed == nil || b.DeletionTimestamp != nil {
		unread = tracked.refresh(ctx)
	}
	siblings, err := r.wantedBySiblings(ctx, b)
	if err != nil {
		return membership.Outcome{}, err
	}
	if m.suspect(tracked.ours); m.remote.crowded {
		m.set.Reread()
	}
	goal.Foreign = func(member membership.Member) bool { return !tracked.ours.Has(member) || siblings[member] != nil }
	outcome, err := m.set.Sync(ctx, goal)
	if unread != nil || b.DeletionTimestamp != nil {
		// An unread ConfigMap outranks a group that is gone: clean-up must not take that for done.
		return outcome, cmp.Or(unread, err)
	}

	known, wanted := maps.Collect(m.set.Known()), sets.New(membership.Members(goal.Wanted)...)
	for member := range wanted {
		if known[member].Present() {
			tracked.ours.Insert(member) // Whoever registered it.
		}
	}
	if m.set.Settled() {
		clear(m.remote.unsure)
	}
	handedOver, waiting := r.handOver(ctx, tracked.ours.Difference(wanted), siblings)
	outcome.Recheck = reconciler.Sooner(outcome.Recheck, tracked.settleDelay())
	if waiting {
		outcome.Recheck = reconciler.Sooner(outcome.Recheck, r.opts.IdlePoll)
	}
	return outcome, cmp.Or(err, tracked.store(ctx, func() members {
		kept := tracked.ours.Difference(handedOver)
		for member := range kept {
			// Its address may soon be another cluster's, so it stays listed only while it could come back.
			state, there := known[member]
			if gone := state == membership.Draining || !there && m.suspected.Has(member); gone && !wanted.Has(member) && siblings[member] == nil && !m.remote.unsure.Has(member) {
				kept.Delete(member)
			}
		}
		return kept
	}))
}

// suspect tells the set, once each, of recorded targets: a lagging read may not show them.
func (m *memory) suspect(recorded members) {
	m.set.AssumePresent(recorded.Difference(m.suspected).UnsortedList())
	m.suspected = recorded.Clone()
}

// wantedBySiblings maps each target that another binding of the group in this cluster wants to that binding.
func (r *bindingReconciler) wantedBySiblings(ctx context.Context, b *binding) (map[membership.Member]*binding, error) {
	rivals, err := r.rivals(ctx, b)
	wanted := map[membership.Member]*binding{}
	for i := range rivals {
		if sibling := &rivals[i]; share(sibling, b) && sibling.DeletionTimestamp == nil {
			chosen, _ := r.cached().selectTargets(ctx, sibling) // One that cannot choose wants nothing.
			for _, w := range chosen.wanted {
				wanted[w.Member] = sibling
			}
		}
	}
	return wanted, err
}

// handOver returns the unwanted targets that a sibling has recorded, and so will remove in
// its time. It is waiting if a sibling has yet to record one.
func (r *bindingReconciler) handOver(ctx context.Context, unwanted members, siblings map[membership.Member]*binding) (recorded members, waiting bool) {
	recorded = members{}
	trackedBy := map[*binding]*trackedTargets{}
	for _, member := range slices.SortedFunc(maps.Keys(unwanted), membership.Member.Compare) {
		sibling := siblings[member]
		if sibling == nil {
			continue
		}
		if trackedBy[sibling] == nil {
			trackedBy[sibling] = newTrackedTargets(r.env, sibling)
			_ = trackedBy[sibling].refresh(ctx) // An unread one lists nothing.
		}
		if trackedBy[sibling].ours.Has(member) {
			recorded.Insert(member)
		} else {
			waiting = true
		}
	}
	return recorded, waiting
}

// discardTrackedTargets deletes a binding's ConfigMap. While a request to create it may be on its way, it says when to do so
// again. A controller that may not even look for one needs none, as long as the binding is not shared.
func (r *bindingReconciler) discardTrackedTargets(ctx context.Context, b *binding) (again time.Duration, err error) {
	m := r.recall(b)
	tracked := cmp.Or(m.remote.tracked, m.newTrackedTargets(r.env, b))
	again, m.trackingLandsBy = tracked.settleDelay(), tracked.landsBy
	err = tracked.discard(ctx)
	if apierrors.IsForbidden(err) && !b.Spec.MultiClusterTargetGroup && tracked.stored == nil {
		return 0, nil
	}
	return again, err
}
