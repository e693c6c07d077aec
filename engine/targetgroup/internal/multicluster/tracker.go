// Package multicluster lets bindings with spec.multiClusterTargetGroup share a target group, within a cluster or between clusters.
//
// Each binding records its targets in a ConfigMap before it registers them, and deregisters only what it has recorded.
package multicluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/targetgroup/internal/bindings"
	"github.com/towtank/towtank/engine/targetgroup/internal/selection"
)

type (
	binding = v1beta1.TargetGroupBinding
	members = sets.Set[membership.Member]
)

// Config is what all trackers have in common.
type Config struct {
	Env      engine.Env
	Selector selection.Selector
	// MaxTargets, unless 0, caps the targets of a group.
	MaxTargets int
	// HandoverPoll is the time between checks of whether a sibling has recorded a target.
	// A sibling is another binding of the same group in this cluster.
	HandoverPoll time.Duration

	reservations reservations
}

// A Tracker knows which of a group's targets (members) belong to one binding. Unless the group is shared, they all do.
type Tracker struct {
	config *Config
	arn    string
	// inherited says that an earlier process has served the binding, and generation is the binding's last generation that this process has seen.
	inherited  bool
	generation int64
	// record is nil unless the group is shared. mayHaveConfigMap stays set until the ConfigMap is known to be gone.
	record           *record
	mayHaveConfigMap bool
	// lateWrites are the writes of the ConfigMap that may yet take effect.
	lateWrites consistency.LateRequests
	// assumed holds the recorded targets that the membership set has been told to assume present.
	assumed members
	// mayAppear holds the recorded targets that an unanswered registration may yet add. It is nil until the first read.
	mayAppear members
	// listed is the last read, if there is a cap. overCap says that a reservation has been refused since.
	listed   members
	listedAt time.Time
	overCap  bool
}

// NewTracker returns the tracker for a binding's group.
// If an earlier process has served the binding, takenOverAt is when this process started.
func (c *Config) NewTracker(arn string, takenOverAt time.Time) *Tracker {
	t := &Tracker{config: c, arn: arn, inherited: !takenOverAt.IsZero()}
	if t.inherited {
		t.lateWrites.Add(takenOverAt)
	}
	return t
}

// Observe must be given each version of the binding that is reconciled.
func (t *Tracker) Observe(b *binding) {
	// A stale cache can skip the generations in which an earlier process shared the group.
	skipped := (t.inherited || t.generation > 0) && b.Generation > t.generation+1
	t.mayHaveConfigMap = t.mayHaveConfigMap || b.Spec.MultiClusterTargetGroup || skipped
	t.generation = b.Generation
}

// Owns reports whether a target belongs to the binding, which may then deregister it.
func (t *Tracker) Owns(m membership.Member) bool { return t.record == nil || t.record.targets.Has(m) }

// OwnedAtLastSync is [Tracker.Owns] as of the start of the last [Tracker.Sync].
func (t *Tracker) OwnedAtLastSync(m membership.Member) bool {
	return t.record == nil || t.assumed.Has(m)
}

// Sync is [membership.Set.Sync], but removes only the recorded targets from a shared group.
func (t *Tracker) Sync(ctx context.Context, b *binding, set *membership.Set, desired membership.Desired) (membership.Outcome, error) {
	if b.Spec.MultiClusterTargetGroup {
		return t.syncShared(ctx, b, set, desired)
	}
	outcome, err := set.Sync(ctx, desired)
	if err != nil {
		return outcome, err
	}
	again, err := t.DeleteConfigMap(ctx, b)
	if err == nil {
		t.record = nil
		t.mayHaveConfigMap = again > 0
		outcome.Recheck = reconciler.Sooner(outcome.Recheck, again)
	}
	return outcome, err
}

func (t *Tracker) syncShared(ctx context.Context, b *binding, set *membership.Set, desired membership.Desired) (membership.Outcome, error) {
	if t.record == nil {
		// If the binding has had the group to itself until now, all targets that it knows of are its own.
		t.record = newRecord(t.config.Env, b, &t.lateWrites)
		for m, state := range set.Known() {
			if state != membership.Draining {
				t.record.targets.Insert(m)
			}
		}
	}
	// Once the ConfigMap has been read, a departing pod does not wait for another read. Finalizing needs a fresh one.
	var readErr error
	if t.record.storedTargets == nil || b.DeletionTimestamp != nil {
		readErr = t.record.refresh(ctx)
	}
	siblings, err := t.wantedBySiblings(ctx, b)
	if err != nil {
		return membership.Outcome{}, err
	}
	set.AssumePresent(t.record.targets.Difference(t.assumed).UnsortedList()) // A stale read may not show them.
	t.assumed = t.record.targets.Clone()
	if t.overCap {
		set.Reread()
	}
	desired.Foreign = func(m membership.Member) bool { return !t.Owns(m) || siblings[m] != nil }
	outcome, err := set.Sync(ctx, desired)
	if readErr != nil || b.DeletionTimestamp != nil {
		// readErr goes first, or finalizing could take a group that is gone for the end of its work.
		return outcome, cmp.Or(readErr, err)
	}

	known := maps.Collect(set.Known())
	wanted := sets.New(membership.Members(desired.Wanted)...)
	for m := range wanted {
		if known[m].Present() {
			t.record.targets.Insert(m) // Whoever registered it.
		}
	}
	if set.Settled() {
		clear(t.mayAppear)
	}
	handedOver, waiting := t.handOver(ctx, t.record.targets.Difference(wanted), siblings)
	outcome.Recheck = reconciler.Sooner(outcome.Recheck, t.lateWrites.SettleDelay(t.config.Env.Clock.Now()))
	if waiting {
		outcome.Recheck = reconciler.Sooner(outcome.Recheck, t.config.HandoverPoll)
	}
	needed := wanted.Union(sets.KeySet(siblings)).Union(t.mayAppear)
	return outcome, cmp.Or(err, t.record.update(ctx, func(recorded members) members {
		return planRecord(recorded.Difference(handedOver), needed, t.assumed, known)
	}))
}

// planRecord returns the targets to keep in the record. A target that has been deregistered is dropped
// at once, unless it is still needed, because its address may soon be another cluster's.
// Absence from known counts as deregistration only for a target that the set had assumed present.
func planRecord(recorded, needed, assumed members, known map[membership.Member]membership.State) members {
	kept := members{}
	for m := range recorded {
		state, isKnown := known[m]
		deregistered := state == membership.Draining || !isKnown && assumed.Has(m)
		if !deregistered || needed.Has(m) {
			kept.Insert(m)
		}
	}
	return kept
}

// wantedBySiblings maps each target that a sibling wants to that sibling.
func (t *Tracker) wantedBySiblings(ctx context.Context, b *binding) (map[membership.Member]*binding, error) {
	others, err := bindings.OthersOfGroup(ctx, t.config.Env.Client, b)
	wanted := map[membership.Member]*binding{}
	for i := range others {
		sibling := &others[i]
		if bindings.MayShareGroup(sibling, b) && sibling.DeletionTimestamp == nil {
			selected, _ := t.config.Selector.Select(ctx, sibling) // A sibling whose selection fails wants nothing.
			for _, w := range selected.Wanted {
				wanted[w.Member] = sibling
			}
		}
	}
	return wanted, err
}

// handOver returns the unwanted targets that a sibling has recorded, and so will deregister in its turn.
// It also reports whether a sibling wants a target that it has yet to record.
func (t *Tracker) handOver(ctx context.Context, unwanted members, siblings map[membership.Member]*binding) (handedOver members, waiting bool) {
	handedOver = members{}
	records := map[*binding]*record{}
	for _, m := range slices.SortedFunc(maps.Keys(unwanted), membership.Member.Compare) {
		sibling := siblings[m]
		if sibling == nil {
			continue
		}
		if records[sibling] == nil {
			records[sibling] = newRecord(t.config.Env, sibling, &consistency.LateRequests{})
			_ = records[sibling].refresh(ctx) // A record that cannot be read lists nothing.
		}
		if records[sibling].targets.Has(m) {
			handedOver.Insert(m)
		} else {
			waiting = true
		}
	}
	return handedOver, waiting
}

// DeleteConfigMap deletes the binding's ConfigMap, if it may have one.
// While a request to create it may yet take effect, it returns when to delete it again.
func (t *Tracker) DeleteConfigMap(ctx context.Context, b *binding) (again time.Duration, err error) {
	if !t.mayHaveConfigMap {
		return 0, nil
	}
	again = t.lateWrites.SettleDelay(t.config.Env.Clock.Now())
	r := cmp.Or(t.record, newRecord(t.config.Env, b, &t.lateWrites))
	err = r.delete(ctx)
	if apierrors.IsForbidden(err) && !b.Spec.MultiClusterTargetGroup && r.stored == nil {
		return 0, nil // The controller needs no access to ConfigMaps while no binding is shared.
	}
	return again, err
}

// DeleteEmptyConfigMap deletes the ConfigMap of a shared group once the binding has no targets there.
func (t *Tracker) DeleteEmptyConfigMap(ctx context.Context) error {
	if t.record == nil || t.record.targets.Len() > 0 {
		return nil
	}
	return t.record.delete(ctx)
}

// AfterList notes a read of the group.
func (t *Tracker) AfterList(listed map[membership.Member]membership.Health, readAt time.Time) {
	if t.config.MaxTargets > 0 {
		t.listed = sets.KeySet(listed)
		t.listedAt = readAt
		t.overCap = false
	}
	if t.mayAppear != nil {
		return
	}
	t.mayAppear = members{}
	if t.record != nil {
		// An earlier process may have died while registering the targets that are recorded but not listed.
		t.mayAppear = t.record.targets.Clone()
		maps.DeleteFunc(t.mayAppear, func(m membership.Member, _ sets.Empty) bool { return listed[m].State.Present() })
	}
}

// BeforeRegister reserves room for targets in a shared group, and records them.
func (t *Tracker) BeforeRegister(ctx context.Context, batch []membership.Member) error {
	if t.record == nil {
		return nil
	}
	limit := t.config.MaxTargets
	if limit > 0 && !t.config.reservations.reserve(t, batch, limit, t.config.Env.Clock.Now()) {
		t.overCap = true
		return membership.CapError(limit)
	}
	return t.record.update(ctx, func(recorded members) members { return recorded.Clone().Insert(batch...) })
}

// AfterUnansweredRegister keeps targets in the record for as long as their registration may take effect.
func (t *Tracker) AfterUnansweredRegister(batch []membership.Member) {
	if t.record != nil {
		t.mayAppear.Insert(batch...)
	}
}
