package securitygroup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

const (
	// releaseWait is how long other controllers have to claim a rule that we have released (marked as unused), before we revoke it.
	releaseWait = time.Minute
	// pollInterval is the time between reads of a group that may be changing. It fits several times into releaseWait.
	pollInterval = 15 * time.Second
	// failureTolerance is how long a group's reconciles may fail before bindings whose rules are in place are told.
	failureTolerance = time.Minute
)

// A ruleReconciler makes a security group's rules the union of what the bindings request. Its keys are the groups' IDs.
type ruleReconciler struct {
	dependencies
	states reconciler.States[groupState]
}

// A groupState is what one reconcile of a security group hands on to the next.
type groupState struct {
	// writes holds our recent writes, which reads may not show yet. It is nil until the first read.
	// A value is unmanaged if EC2 only said that the rule exists.
	writes   consistency.Writes[rule, ownership]
	failures map[rule]ruleFailure
	// releasedAt holds when each rule was first seen to be released by us.
	releasedAt map[rule]time.Time
	// lateAuthorizes and lateRevokes track requests that got no reply, and may still take effect.
	lateAuthorizes, lateRevokes consistency.LateRequests
	usedByBindings              bool
	failingSince                time.Time
	// protectedBackoff spaces the checks of whether protected rules, which are kept because a binding may still need them, can go.
	protectedBackoff reconciler.Backoff
}

// A ruleFailure is a write of one rule that EC2 has refused.
type ruleFailure struct {
	err     error
	backoff reconciler.Backoff
	delay   time.Duration
}

// A groupSync is one reconcile of one security group.
type groupSync struct {
	dependencies
	id       groupID
	state    *groupState
	snapshot groupSnapshot
	// retained is the part of snapshot.protected that is for deleted bindings.
	retained deadlines
	// revision is the shared cache's revision, as of snapshot.desired.
	revision uint64
	// confirmed holds the rules that a write of this reconcile has shown to exist. A read can be stale, so it confirms nothing.
	confirmed sets.Set[rule]
	// notRemoved collects the unneeded rules that are still there, for the [groupStatus].
	notRemoved map[rule]error
	// requeueAt is zero if there is nothing to wait for.
	requeueAt time.Time
}

func (r *ruleReconciler) reconcile(ctx context.Context, key reconcile.Request) (reconciler.Outcome, error) {
	g := &groupSync{dependencies: r.dependencies, id: groupID(key.Name), state: r.states.Get(key), confirmed: sets.New[rule](), notRemoved: map[rule]error{}}
	if err := g.run(ctx); err != nil {
		err = fmt.Errorf("security group %s: %w", g.id, err)
		g.reportFailure(err)
		return reconciler.Outcome{}, err
	}
	g.state.failingSince = time.Time{}
	if g.requeueAt.IsZero() && r.shared.dropIfUnused(g.id) {
		r.states.Forget(key) // The sweep covers the group from now on.
		return reconciler.Outcome{}, nil
	}
	var retrying error
	for _, failed := range sorted(g.state.failures) {
		retrying = cmp.Or(retrying, g.state.failures[failed].err)
	}
	now := r.env.Clock.Now()
	g.requeueBy(now.Add(r.resyncDelay()))
	return requeueAt(g.requeueAt, now, retrying), nil
}

func (g *groupSync) run(ctx context.Context) error {
	if err := g.observeGroup(ctx); err != nil {
		return err
	}
	if err := g.observeBindings(ctx, g.env.Client); err != nil {
		return err
	}
	plan := g.snapshot.plan()
	if err := g.applyAdditions(ctx, plan); err != nil {
		return err
	}
	// Reporting now lets targets be registered without waiting for the removals.
	statuses := g.snapshot.ruleStatuses(g.state.failures)
	g.shared.updateStatus(g.id, func(s *groupStatus) { s.rules = statuses })

	if len(g.dueRemovals(plan)) > 0 {
		// Plan again from the API server: the informer cache may lack a binding that needs those rules.
		if err := g.shared.retention.load(ctx); err != nil {
			return err
		}
		if err := g.observeBindings(ctx, g.env.Live); err != nil {
			return err
		}
		plan = g.snapshot.plan()
		if err := g.applyRemovals(ctx, g.dueRemovals(plan)); err != nil {
			return err
		}
	}
	if err := g.checkRevokePermission(ctx, plan.protected); err != nil {
		return err
	}
	g.schedule(plan)
	g.shared.updateStatus(g.id, func(s *groupStatus) {
		s.failure = nil
		s.notRemoved = g.notRemoved
		s.hasProtectedRules = len(plan.protected) > 0
		// No removal counts as done while a request that timed out may yet add the rule.
		if g.state.lateAuthorizes.Settled(g.env.Clock.Now()) {
			s.revision = g.revision
		}
	})
	return nil
}

func (g *groupSync) observeGroup(ctx context.Context) error {
	readAt := g.env.Clock.Now()
	found, err := g.ec2.groups(ctx, filter("group-id", g.id))
	if err != nil {
		return err
	}
	var read group // If the group is not listed, the writes will show whether it exists.
	if len(found) > 0 {
		read = found[0]
	}
	g.self.adoptNamespacedRules(read)
	usage := g.self.usageOf(read)
	state := g.state
	if state.writes == nil {
		state.writes = consistency.Writes[rule, ownership]{}
		state.failures = map[rule]ruleFailure{}
		state.releasedAt = map[rule]time.Time{}
		if usage.hasOwnRules || usage.hasUpstreamRules {
			state.lateRevokes.Add(g.shared.startedAt) // An earlier process may have died in a call.
		}
	}
	requested, _ := g.shared.requestedIn(g.id)
	desired := merge(requested, g.opts.Unmerged)
	state.usedByBindings = state.usedByBindings || usage.hasOwnRules || requested.Len() > 0
	g.snapshot = groupSnapshot{
		self: g.self, groupUsage: usage, usedByBindings: state.usedByBindings,
		actual: overlayWrites(read.rules, state.writes, desired, readAt),
	}
	maps.DeleteFunc(state.failures, func(r rule, _ ruleFailure) bool { return !g.snapshot.has(r) && desired[r] == nil })
	maps.DeleteFunc(state.releasedAt, func(r rule, _ time.Time) bool { return !g.isReleased(r) })
	return nil
}

// overlayWrites corrects a read by our own writes, and forgets those that are too old to matter.
// Where the two disagree for long, it believes whichever, if wrong, only costs an extra call and closes no port.
func overlayWrites(read map[rule]ownership, writes consistency.Writes[rule, ownership], desired desiredRules, readAt time.Time) map[rule]ownership {
	agree := func(r rule, w consistency.Write[ownership]) bool {
		o, listed := read[r]
		return listed != w.Deleted && (!w.Value.managed || o.String() == w.Value.String())
	}
	writes.Expire(readAt, consistency.ExtremeReadLag)
	maps.DeleteFunc(writes, func(r rule, w consistency.Write[ownership]) bool {
		return agree(r, w) && !w.MayBeMissing(readAt, consistency.RequestLanding)
	})
	return writes.Overlay(read, func(r rule, w consistency.Write[ownership]) bool {
		_, listed := read[r]
		return !agree(r, w) && (w.Deleted || w.MayBeMissing(readAt, consistency.UsualReadLag) || !listed && desired[r] == nil)
	})
}

// observeBindings fills in the snapshot's desired and protected rules.
// The order of its reads makes a binding that is resolved or deleted meanwhile count twice, rather than not at all.
func (g *groupSync) observeBindings(ctx context.Context, from client.Reader) error {
	var list v1beta1.TargetGroupBindingList
	if err := from.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing the bindings: %w", err)
	}
	protected := g.shared.protectedRules(list.Items)
	requested, revision := g.shared.requestedIn(g.id)
	g.retained, _ = g.shared.retention.all().split(g.env.Clock.Now())
	g.revision = revision
	g.snapshot.desired = merge(requested, g.opts.Unmerged)
	g.snapshot.protected = slices.Concat(protected, sorted(g.retained))
	return nil
}

func (g *groupSync) requeueBy(at time.Time) { g.requeueAt = reconciler.Earlier(g.requeueAt, at) }

func (g *groupSync) schedule(plan groupPlan) {
	now, state := g.env.Clock.Now(), g.state
	if len(state.writes) > 0 || plan.contested || len(g.notRemoved) > 0 || !state.lateAuthorizes.Settled(now) || !state.lateRevokes.Settled(now) {
		g.requeueBy(now.Add(pollInterval))
	}
	for _, f := range state.failures {
		// A retry can be overdue while it waits for another rule, and must not spin then.
		g.requeueBy(now.Add(max(f.backoff.RetryAt().Sub(now), f.delay/2)))
	}
	if len(plan.protected) == 0 {
		state.protectedBackoff.Reset()
		return
	}
	g.requeueBy(now.Add(state.protectedBackoff.AfterStaleCache(now)))
	g.requeueBy(g.retained.earliest())
}

// reportFailure reports a failure at once to the bindings whose rules are not in place, and to the other bindings if it lasts.
func (g *groupSync) reportFailure(err error) {
	now := g.env.Clock.Now()
	g.state.failingSince = reconciler.Earlier(g.state.failingSince, now)
	requested, _ := g.shared.requestedIn(g.id)
	g.shared.updateStatus(g.id, func(s *groupStatus) {
		statuses := map[rule]ruleStatus{}
		maps.Copy(statuses, s.rules)
		for r := range requested {
			if !statuses[r].allowed || now.Sub(g.state.failingSince) >= failureTolerance {
				statuses[r] = ruleStatus{allowed: statuses[r].allowed, err: err}
			}
		}
		s.failure = err
		s.rules = statuses
	})
}
