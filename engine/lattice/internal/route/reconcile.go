// Package route reconciles HTTPRoutes, GRPCRoutes, TLSRoutes and ServiceExports.
//
// A reconcile builds the desired state from the cache, observes Lattice, makes a plan, confirms the desired
// state with uncached reads, applies the plan, and reports. The targets of its groups are left to package targets.
package route

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/cluster"
	"github.com/towtank/towtank/engine/lattice/internal/inventory"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/plan"
	"github.com/towtank/towtank/engine/lattice/internal/queue"
	"github.com/towtank/towtank/engine/lattice/internal/shared"
)

// outdatedTimeout is how long Lattice may answer Conflict or NotFound before that counts as a failure.
const outdatedTimeout = 3 * time.Minute

// Declare returns the work queue of routes and ServiceExports.
func Declare(d *shared.Deps) engine.Controller {
	c := &controller{Deps: d}
	return engine.Controller{
		Name: queue.Routes, Reconciler: d.Reconciler(queue.Routes, c.reconcile),
		Workers: d.Opts.Workers * len(d.Cached.Owners), Watches: c.watches(), Indexes: d.Cached.Indexes(),
	}
}

type controller struct {
	*shared.Deps
	certificates certificateCache
	states       reconciler.States[state]
}

// state is what one reconcile of a key hands on to the next.
type state struct {
	poll shared.Poll
	// lastChanges are the most recent changes that a reconcile made to Lattice. Repeating them is not progress.
	lastChanges []cloud.Change
	// outdatedSince is when Lattice began to answer Conflict or NotFound.
	outdatedSince time.Time
	move          moveState
	// noRoomToFailClosed says that the rule quota has kept out a rule that answers 500 in place of an auth or custom filter.
	noRoomToFailClosed bool
	// overwrittenVersions has the resource versions of the object that our own writes have replaced.
	overwrittenVersions []string
	// awaitsCache says that the last reconcile found the cache stale. The watch reads it.
	awaitsCache atomic.Bool
	events      eventState
}

// moveState tracks requests that are moving to other target groups.
type moveState struct {
	waitingSince time.Time
	// noRoom says that Lattice has refused to have the old and the new groups at once.
	noRoom bool
	// forcedAt is when a move that could not wait was first seen to be complete. Reads may show the old rules for a while after.
	forcedAt time.Time
}

// A reconciliation is one reconcile of one key.
type reconciliation struct {
	*controller
	*state
	key reconcile.Request
	// owner is the route or ServiceExport, or nil if it does not exist.
	owner   *model.Owner
	desired model.Desired
	plan    plan.Plan
	// failure is why the plan was not made, or not applied.
	failure error
}

func (c *controller) reconcile(ctx context.Context, key reconcile.Request) (reconciler.Outcome, error) {
	r := reconciliation{controller: c, state: c.states.Get(key), key: key}
	delay, err := r.run(ctx)
	r.awaitsCache.Store(errors.Is(err, shared.ErrStaleCache))
	outcome := reconciler.Outcome{Retrying: r.plan.AnyBlocker()}
	if delay > 0 {
		outcome.Result = reconciler.PollAfter(delay)
	} else if err == nil {
		c.states.Forget(key)
	}
	return outcome, err
}

// run returns the delay until the next reconcile, or 0 if there is nothing left to look after.
func (r *reconciliation) run(ctx context.Context) (delay time.Duration, err error) {
	ref := model.RefFromRequest(r.key)
	if !r.Cached.Serves(ref.Kind) {
		return 0, nil // Without its CRD there is no telling whether the object is gone.
	}
	r.owner, r.desired, err = r.read(ctx, r.Cached, ref)
	if err != nil {
		return 0, err
	}
	if r.owner != nil && slices.Contains(r.overwrittenVersions, r.owner.Object.GetResourceVersion()) {
		return 0, shared.ErrStaleCache
	}
	r.overwrittenVersions = nil
	r.Inventory.SetImports(ref, r.desired.Imports)
	if r.desired.Managed {
		err = r.addFinalizer(ctx)
	} else if !r.hasFinalizerOrStatus() && len(r.Inventory.ServicesOf(r.desired))+len(r.Inventory.GroupsOf(ref)) == 0 {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	r.startGeneration()
	r.plan = plan.BeforeReading(r.desired)
	r.inferBackends()
	r.failure = r.Inventory.CheckSynced(queue.Routes, r.key)
	if errors.Is(r.failure, inventory.ErrNotSynced) {
		return shared.BlockedPoll, nil
	}
	if r.failure == nil {
		r.failure = r.planAndApply(ctx)
	}
	if errors.Is(r.failure, shared.ErrStaleCache) {
		return 0, r.failure
	}
	r.tolerateOutdatedRead()
	if r.failure == nil && r.plan.Done() {
		r.failure = r.finish(ctx)
	}
	if errors.Is(r.failure, shared.ErrStaleCache) {
		return 0, r.failure
	}
	if err := cmp.Or(r.failure, r.report(ctx)); err != nil {
		return 0, err
	}
	return r.nextReconcile(), nil
}

func (c *controller) read(ctx context.Context, from cluster.Reader, ref model.Ref) (*model.Owner, model.Desired, error) {
	owner, err := from.FindOwner(ctx, ref)
	if err != nil {
		return nil, model.Desired{}, err
	}
	inputs, err := from.Inputs(ctx, owner)
	if err != nil {
		return nil, model.Desired{}, err
	}
	return owner, model.Build(ref, inputs, c.Opts), nil
}

// confirm returns [shared.ErrStaleCache] unless the API server gives the same desired state as the cache gave.
func (r *reconciliation) confirm(ctx context.Context) error {
	return shared.Confirm(ctx, r.Deps, r.read, r.desired.Ref, r.desired)
}

// inferBackends fills in the Service port of target groups that the AWS Gateway API Controller made, as their tags leave it out.
// It makes no API call, so that those groups follow their pods even if Lattice cannot be read.
func (r *reconciliation) inferBackends() {
	groups := r.Inventory.GroupsOf(r.desired.Ref)
	for _, d := range r.desired.Groups {
		g, found := plan.PickGroup(groups, d, r.desired.Groups, inventory.Group.InUse, r.Opts.VPCID)
		if found && g.Intent == inventory.Undecided && g.Backend.PortsUnknown {
			r.Inventory.EditGroup(g.ID, func(g *inventory.Group) { g.Backend = d.Backend })
		}
	}
}

// tolerateOutdatedRead turns a failure into a wait if it only says that Lattice is not as it was read, up to [outdatedTimeout].
func (r *reconciliation) tolerateOutdatedRead() {
	_, fromCloud := errors.AsType[*cloud.Error](r.failure)
	if fromCloud && (cloud.Code(r.failure) == "" || api.IsOutdated(r.failure)) {
		r.Inventory.WakeOnChange(queue.Routes, r.key, r.poll.Last) // Something may exist that the inventory lacks.
	}
	if !api.IsOutdated(r.failure) {
		r.outdatedSince = time.Time{}
		return
	}
	now := r.Env.Clock.Now()
	r.outdatedSince = cmp.Or(r.outdatedSince, now)
	if now.Sub(r.outdatedSince) < outdatedTimeout {
		r.plan.Wait = r.failure.Error()
		r.failure = nil
	}
}

func (r *reconciliation) nextReconcile() time.Duration {
	if r.plan.NeedsPolling {
		r.Inventory.WakeOnChange(queue.Routes, r.key, r.poll.Last)
	}
	var untilDeletion time.Duration
	if !r.plan.DeleteAt.IsZero() {
		untilDeletion = max(r.plan.DeleteAt.Sub(r.Env.Clock.Now()), time.Second)
	}
	switch {
	case r.Opts.DryRun:
		return r.NextDriftCheck()
	case !r.plan.Done():
		return r.poll.Next(shared.TransitionPoll)
	case r.plan.NeedsPolling:
		return reconciler.Sooner(r.poll.Next(shared.BlockedPoll), untilDeletion)
	case r.releasing():
		return 0 // If a target group is left, a change to it wakes this key.
	default:
		r.lastChanges = nil
		r.poll = shared.Poll{}
		return reconciler.Sooner(r.NextDriftCheck(), untilDeletion)
	}
}

// releasing reports whether the object is to lose its finalizer once the plan is done.
func (r *reconciliation) releasing() bool { return !r.desired.Managed && r.plan.Detached == "" }
