package neg

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// atOnce asks for another pass, after other keys have had their turn.
const atOnce = time.Millisecond

// zonals reconciles zonal NEGs, each under its own key.
type zonals struct {
	*shared
	metrics membership.Metrics
	passes  *engine.Passes
	lanes   *lanes
	began   time.Time
	reconciler.States[zonal]
}

// A zonal is one zonal NEG, and what its passes hand on.
type zonal struct {
	*zonals
	key negKey
	fact
	// fresh is unset when the NEG must be looked up before anything else is done.
	fresh bool
	// recordInDoubt is set while it is not known whether a takeover has been recorded.
	recordInDoubt bool
	// op is the creation or deletion under way.
	op *operation
	// inDoubtUntil is when a creation whose end we did not see can no longer take effect.
	inDoubtUntil time.Time
	// made is set if this process created the NEG.
	made bool
	// retiring is set once it has begun to be emptied.
	retiring bool
	handover handover
	// id is Compute's, as of the last look.
	id      uint64
	history history

	set    *membership.Set
	remote *remote

	// retryAt is when a creation or a deletion may next be tried. Events do not hasten it.
	retryAt            time.Time
	backoff, cacheWait time.Duration
}

func newZonals(s *shared) *zonals {
	z := &zonals{shared: s, passes: s.env.Passes(zonalQueue), lanes: newLanes(s.opts), began: s.env.Clock.Now()}
	if !s.opts.DryRun {
		z.metrics = membership.NewMetrics(s.env, Name)
	}
	return z
}

func (all *zonals) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	key := keyOf(req)
	if !all.lanes.enter(key) {
		return reconcile.Result{}, nil
	}
	defer func() {
		if next, found := all.lanes.leave(key.zone); found {
			all.env.Enqueue(zonalQueue, next.request())
		}
	}()
	failed := true // It stays so after a panic.
	defer func() { all.passes.Record(req, failed) }()
	z := all.Get(req)
	z.zonals, z.key = all, key
	again, err := z.pass(ctx)
	if err != nil {
		again = z.fail(err)
	}
	z.publish(ctx)
	if failed = z.troubled(); again == 0 {
		z.set.Forget()
		all.Forget(req)
	}
	return reconciler.PollAfter(again), nil
}

// pass returns when the next is due, or 0 if the NEG is of no more concern.
func (z *zonal) pass(ctx context.Context) (time.Duration, error) {
	if z.stage == unknown && !z.ours() {
		z.owner = z.board.fact(z.key).owner // A survey may have seen it.
	}
	var failure error
	if z.op != nil {
		if wait := z.until(z.op.Due()); wait > 0 {
			return wait, nil
		}
		over, err := z.op.Poll(ctx)
		if !over {
			return z.next(z.op.Due()), nil
		}
		failure = z.conclude(ctx, err)
	}
	mentioning, err := z.cached.mentioning(ctx, z.key.name)
	if err != nil {
		return 0, err
	}
	if z.adoptions.takeDoubt(z.key) {
		z.recordInDoubt = true
	}
	_, recorded := z.adoptions.entry(z.key)
	if !z.ours() && !recorded && !z.recordInDoubt && !slices.ContainsFunc(mentioning, func(in intent) bool { return slices.Contains(in.keys(), z.key) }) {
		z.fact = fact{}
		return 0, nil
	}
	before := z.stage
	if doubted := z.board.takeDoubt(z.key); doubted || !z.fresh {
		if err := z.look(ctx); err != nil {
			return 0, err
		}
	}
	// An operation that seemed to fail may have had its effect all the same.
	achieved := before == creating && z.exists() || z.stage == absent && before == present
	// A deletion that failed must not hold up a Service that has been made again meanwhile, or one that can take the NEG over.
	wantedAgain := before == present && slices.ContainsFunc(mentioning, func(in intent) bool { return in.key().Namespace == z.owner.Namespace && in.wants(z.key) })
	if failure != nil && !achieved && !wantedAgain {
		return 0, failure
	}
	return z.act(ctx, mentioning)
}

func (z *zonal) act(ctx context.Context, mentioning []intent) (time.Duration, error) {
	if z.exists() && !z.ours() {
		if err := z.adopt(ctx, mentioning); err != nil {
			return 0, err
		}
	}
	if err := z.recallTakeover(ctx, mentioning); err != nil {
		return 0, err
	}
	if !z.adopted && z.stage != creating {
		if err := z.adoptions.drop(ctx, z.key); err != nil {
			return 0, err
		}
	}
	switch {
	case !z.exists():
		return z.create(ctx, mentioning)
	case !z.ours():
		// The survey tells when it changes.
		z.succeed()
		return membership.MaxDriftInterval, nil
	}
	in, err := z.cached.intent(ctx, z.owner)
	switch {
	case err != nil:
		return 0, err
	case in.wants(z.key):
		return z.follow(ctx, in)
	case in.spares(z.key):
		z.succeed()
		return membership.MaxDriftInterval, nil
	}
	if next, found := z.nextOwner(in, mentioning); found {
		return z.takeOver(ctx, next)
	}
	return z.retire(ctx, in)
}

func (z *zonal) get(ctx context.Context) (*computepb.NetworkEndpointGroup, error) {
	return compute.Call(ctx, z.Account, compute.Get, z.Compute.Get,
		&computepb.GetNetworkEndpointGroupRequest{Project: z.opts.Project, Zone: z.key.zone, NetworkEndpointGroup: z.key.name})
}

// look finds out whether the NEG exists, and how it is marked.
func (z *zonal) look(ctx context.Context) error {
	z.fresh = false
	began := z.env.Clock.Now()
	found, err := z.get(ctx)
	switch status := compute.Status(err); {
	case status == http.StatusNotFound && z.stage == creating && began.Before(z.inDoubtUntil):
		return nil
	case status == http.StatusNotFound || status == http.StatusBadRequest && !slices.Contains(z.opts.Zones, z.key.zone): // There is no such zone.
		z.become(fact{stage: absent})
	case err != nil:
		return fmt.Errorf("reading %s: %w", z.key, err)
	case z.stage != present || z.mark != markOf(found):
		z.become(z.appraise(markOf(found)))
	}
	z.id = found.GetId()
	z.fresh = true
	return nil
}

// appraise returns what a NEG's mark alone shows.
func (z *zonal) appraise(m mark) fact {
	f := fact{stage: present, mark: m}
	if owner, shown := m.owner(z.key.name, z.opts); shown {
		f.owner = owner
	}
	return f
}

// become starts afresh, with another NEG or with none.
func (z *zonal) become(f fact) {
	f.trouble = z.trouble
	z.set.Forget()
	z.fact, z.set, z.remote, z.made, z.retiring, z.handover = f, nil, nil, false, false, handover{}
	z.history = history{}
}

// adopt looks for the Service that a NEG belongs to though its mark does not prove it.
func (z *zonal) adopt(ctx context.Context, mentioning []intent) error {
	if _, upstream := z.mark.upstream(); !upstream && !z.mark.blank() {
		return nil
	}
	for _, in := range mentioning {
		if (z.mark.blank() || in.status.lists(z.key)) && z.mark.admits(z.key.name, in.key(), z.opts) {
			z.owner, z.adopted = in.key(), true
			return nil
		}
	}
	if err := z.loadAdoptions(ctx); err != nil {
		return err
	}
	if entry, recorded := z.adoptions.entry(z.key); recorded && z.mark.admits(z.key.name, entry.owner, z.opts) {
		z.owner, z.adopted = entry.owner, true
	}
	return nil
}

// loadAdoptions is for a NEG whose owner depends on them.
func (z *zonal) loadAdoptions(ctx context.Context) error {
	err := z.adoptions.load(ctx)
	if err != nil {
		z.fact, z.fresh = fact{}, false // It is too early to say whose it is.
	}
	return err
}

// publish posts the fact and, if it has changed, wakes the Services that it concerns.
func (z *zonal) publish(ctx context.Context) {
	old := z.board.post(z.key, z.fact)
	if old == z.fact {
		return
	}
	mentioning, err := z.cached.mentioning(ctx, z.key.name)
	if err != nil {
		z.env.Log.Error(err, "waking Services; their timers will cover for it")
	}
	services := []types.NamespacedName{old.owner, z.owner}
	for _, in := range mentioning {
		services = append(services, in.key())
	}
	z.wake(services)
}

func (s *shared) wake(services []types.NamespacedName) {
	slices.SortFunc(services, func(a, b types.NamespacedName) int { return cmp.Compare(a.String(), b.String()) })
	for _, service := range slices.Compact(services) {
		if service.Name != "" {
			s.env.Enqueue(Name, reconcile.Request{NamespacedName: service})
		}
	}
}

// fail notes a failure, and returns the pause before the next attempt.
func (z *zonal) fail(err error) time.Duration {
	limit := engine.MaxBackoff
	if compute.InUse(err) {
		limit = obstaclePoll
	}
	z.noteFailure(err)
	z.backoff = min(max(2*z.backoff, time.Second), limit)
	pause := z.env.Jitter(z.backoff*3/4, z.backoff)
	z.retryAt = z.env.Clock.Now().Add(pause)
	if z.op != nil {
		return min(pause, z.next(z.op.Due()))
	}
	return pause
}

func (z *zonal) noteFailure(err error) {
	z.inUse = compute.InUse(err)
	if trouble := warningOf(err); trouble != z.trouble {
		z.trouble = trouble
		z.env.Log.Error(err, "retrying", "zone", z.key.zone, "neg", z.key.name)
	}
}

func (z *zonal) succeed() {
	z.trouble, z.backoff, z.cacheWait, z.retryAt = warning{}, 0, 0, time.Time{}
	z.inUse = false
}

// behind returns the pause of a pass that live reads have shown the cache to mislead.
func (z *zonal) behind() time.Duration {
	z.cacheWait = membership.CacheBackoff(z.cacheWait)
	return z.cacheWait
}

func (s *shared) until(t time.Time) time.Duration { return t.Sub(s.env.Clock.Now()) }

// next returns a timer for a time that may have passed.
func (s *shared) next(t time.Time) time.Duration { return max(s.until(t), atOnce) }
