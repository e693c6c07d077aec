package lattice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// patience is how long the cloud may refuse a step as too early before that counts as a failure.
const patience = 3 * time.Minute

// sources reconciles routes and exports.
type sources struct {
	*shared
	certificates *certificates
	passes       *engine.Passes
	reconciler.States[sourceMemory]
}

type sourceMemory struct {
	backoff
	// lastChanges are those of the last pass that had any. To repeat them is no progress.
	lastChanges  []cloud.Change
	refusedSince time.Time
	// movingSince is since when requests have waited for new targets. noRoomToMove says that Lattice has refused to have old and new at once.
	movingSince  time.Time
	noRoomToMove bool
	// forcedAt is when a move that could not wait was first seen to be complete. Reads may show the old rules for a while after.
	forcedAt time.Time
	// noRoomForGuards is that of [state].
	noRoomForGuards bool
	// superseded holds the versions of the object that our own writes have replaced.
	superseded []string
	told
}

func newSources(s *shared) *sources {
	return &sources{shared: s, certificates: &certificates{shared: s}, passes: s.env.Passes(Name)}
}

// A pass is one turn of one source.
type pass struct {
	*sources
	*sourceMemory
	waiter waiter
	// source is nil if it does not exist.
	source *source
	model  model
	plan   plan
	// failure is why the plan was not made, or not carried out.
	failure error
}

func (r *sources) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	failed := true // It stays so after a panic.
	defer func() { r.passes.Record(req, failed) }()
	p := pass{sources: r, sourceMemory: r.Get(req), waiter: waiter{Name, req}}
	again, err := p.run(ctx, sourceKeyOf(req))
	if errors.Is(err, errCacheBehind) {
		last, _ := r.cacheWaits.LoadOrStore(req, time.Duration(0))
		again, err = membership.CacheBackoff(last.(time.Duration)), nil
		r.cacheWaits.Store(req, again)
	} else {
		r.cacheWaits.Delete(req)
	}
	failed = err != nil || p.plan.anyObstacle() != nil
	if err != nil {
		return reconcile.Result{}, err
	} else if again == 0 {
		r.Forget(req)
		return reconcile.Result{}, nil
	}
	return reconciler.PollAfter(again), nil
}

// run returns when the next pass is due, or 0 if there is nothing left to look after.
func (p *pass) run(ctx context.Context, name sourceKey) (again time.Duration, err error) {
	if _, served := p.cached.source(name.kind); !served {
		return 0, nil // Without its kind there is no telling whether it is gone.
	}
	if p.source, p.model, err = p.read(ctx, p.cached, name); err != nil {
		return 0, err
	}
	if p.source != nil && slices.Contains(p.superseded, p.source.object.GetResourceVersion()) {
		return 0, errCacheBehind
	}
	p.superseded = nil
	p.inventory.noteImports(name, p.model.imports())
	if services, groups := p.holdings(p.model); !p.model.relevant && !p.marked() && len(services)+len(groups) == 0 {
		return 0, nil
	}
	if p.model.relevant {
		if err := p.write(func() error { return p.hold(ctx, p.source.object, name.kind.finalizer(), true) }); err != nil {
			p.warn(reasonFailedAddFinalizer, err)
			return 0, err
		}
	}
	p.announce()
	p.plan = p.model.uninformedPlan()
	p.explainGroups()
	if p.failure = p.inventory.open(p.waiter); errors.Is(p.failure, errUnsurveyed) {
		return obstaclePoll, nil
	} else if p.failure == nil {
		p.failure = p.deploy(ctx)
	}
	if errors.Is(p.failure, errCacheBehind) {
		return 0, p.failure
	}
	p.excuse()
	if p.failure == nil && p.plan.done() {
		p.failure = p.conclude(ctx)
	}
	if errors.Is(p.failure, errCacheBehind) {
		return 0, p.failure
	}
	if err := p.report(ctx); p.failure != nil || err != nil {
		return 0, cmp.Or(p.failure, err)
	}
	return p.schedule(), nil
}

func (s *shared) read(ctx context.Context, from view, name sourceKey) (*source, model, error) {
	found, err := from.findSource(ctx, name)
	if err != nil {
		return nil, model{}, err
	}
	f, err := from.gather(ctx, found)
	if err != nil {
		return nil, model{}, err
	}
	return found, build(name, f, s.opts), nil
}

// write makes a change to the source's object, and remembers the version that it replaces.
func (p *pass) write(change func() error) error {
	version := p.source.object.GetResourceVersion()
	err := change()
	if err == nil && p.source.object.GetResourceVersion() != version {
		p.superseded = append(p.superseded, version)
	}
	return err
}

// explainGroups tells upstream's groups which port they are for, which their tags leave out.
// It makes no call, so they follow their pods whatever cannot be read.
func (p *pass) explainGroups() {
	_, groups := p.holdings(p.model)
	inUse := func(g group) bool { return g.user != "" }
	for _, m := range p.model.groups {
		g, found := p.opts.pick(groups, m, p.model.groups, inUse)
		if found && g.claim == undecided && g.backend.vague {
			p.inventory.editGroup(g.id, func(g *group) { g.backend = m.backend })
		}
	}
}

// makePlan reads the health of target groups only if the plan turns out to depend on it.
func (p *pass) makePlan(ctx context.Context) error {
	seen, err := p.observe(ctx, p.model)
	if err != nil {
		return err
	}
	if !p.forcedAt.IsZero() && seen.now.Sub(p.forcedAt) >= consistency.RequestLanding {
		p.forgetMove()
	}
	seen.noRoomForGuards = p.noRoomForGuards
	seen.mayWait = !p.opts.DryRun && !p.noRoomToMove && seen.now.Sub(cmp.Or(p.movingSince, seen.now)) < p.opts.ReplacementTimeout
	next := decide(p.model, seen, p.opts)
	for len(next.unread) > 0 {
		if err := p.readHealth(ctx, &seen, next.unread); err != nil {
			return err
		}
		next = decide(p.model, seen, p.opts)
	}
	p.plan = next
	switch {
	case next.moving != "":
		p.movingSince = cmp.Or(p.movingSince, seen.now)
	case next.done() && seen.mayWait:
		p.forgetMove()
	case next.done():
		p.forcedAt = cmp.Or(p.forcedAt, seen.now)
	}
	return nil
}

func (m *sourceMemory) forgetMove() {
	m.movingSince = time.Time{}
	m.forcedAt = time.Time{}
	m.noRoomToMove = false
}

// refusesToMove reports whether a rule may have been refused for naming its old and its new groups together.
func (p *pass) refusesToMove(a action, err error) bool {
	switch a.(type) {
	case updateRules, setFallback:
		return !p.noRoomToMove && (cloud.Code(err) == codeValidation || cloud.Code(err) == codeQuota)
	case createRule:
		return p.plan.keepsDeparting && cloud.Code(err) == codeQuota
	default:
		return false
	}
}

// refusesGuard reports whether there is no room for a rule that is to answer for a filter.
func (p *pass) refusesGuard(a action, err error) bool {
	_, creates := a.(createRule)
	return creates && p.plan.guarding && !p.noRoomForGuards && cloud.Code(err) == codeQuota
}

func (p *pass) deploy(ctx context.Context) error {
	if err := p.makePlan(ctx); err != nil {
		return err
	}
	if len(p.plan.actions)+len(p.plan.claims) > 0 {
		if err := p.confirm(ctx); err != nil {
			return err
		}
	}
	for _, c := range p.plan.claims {
		p.inventory.editGroup(c.id, func(g *group) { g.claim, g.backend = c.claim, c.backend })
	}
	for _, policy := range p.plan.awaitedPolicies {
		p.env.Enqueue(authQueue, reconcile.Request{NamespacedName: policy})
	}
	if err := p.publish(ctx); err != nil {
		return err
	}
	var changes []cloud.Change
	for _, a := range p.plan.actions {
		err := a.apply(ctx, p.shared)
		if p.refusesGuard(a, err) {
			p.noRoomForGuards = true
			return p.deploy(ctx)
		}
		if p.refusesToMove(a, err) {
			p.noRoomToMove = true
			return p.deploy(ctx)
		}
		if err != nil {
			p.noRoomToMove = false // There may be room by the time that this succeeds.
			return fmt.Errorf("cannot %s %s: %w%s", a.change().Action, a.change().Subject, err, remedy(err))
		}
		changes, p.succeeded = append(changes, a.change()), false
	}
	if len(changes) > 0 && !slices.Equal(changes, p.lastChanges) {
		p.lastChanges = changes
		p.reset()
	}
	return nil
}

func remedy(err error) string {
	switch cloud.Code(err) {
	case codeQuota:
		return "; have the quota raised, or ask for less"
	case codeAccessDenied:
		return "; grant what deploy/iam/lattice.json lists"
	default:
		return ""
	}
}

// confirm checks, before anything is changed, that live reads give the same model. What a
// cache lacks may exist, and a new process can be given an older cache than the last had.
func (p *pass) confirm(ctx context.Context) error {
	_, live, err := p.read(ctx, p.live, p.model.sourceKey)
	if err == nil && !reflect.DeepEqual(live, p.model) {
		return errCacheBehind
	}
	return err
}

// excuse takes a failure for a wait if it only says that the cloud is not as it was seen,
// unless it has said so for long.
func (p *pass) excuse() {
	code, now := cloud.Code(p.failure), p.env.Clock.Now()
	_, fromCloud := errors.AsType[*cloud.Error](p.failure)
	if fromCloud && (code == "" || code == codeConflict || code == codeNotFound) {
		p.inventory.await(p.waiter, p.last) // Something may exist that we know nothing of.
	}
	if code != codeConflict && code != codeNotFound {
		p.refusedSince = time.Time{}
	} else if p.refusedSince = cmp.Or(p.refusedSince, now); now.Sub(p.refusedSince) < patience {
		p.plan.wait, p.failure = p.failure.Error(), nil
	}
}

func (p *pass) schedule() time.Duration {
	if p.plan.lacks {
		p.inventory.await(p.waiter, p.last)
	}
	var untilExpiry time.Duration
	if !p.plan.expiry.IsZero() {
		untilExpiry = max(p.plan.expiry.Sub(p.env.Clock.Now()), time.Second)
	}
	switch {
	case p.opts.DryRun:
		return p.driftDue()
	case !p.plan.done():
		return p.next(transitionPoll)
	case p.plan.lacks:
		return reconciler.Sooner(p.next(obstaclePoll), untilExpiry)
	case p.letGo():
		return 0 // The key of a group that is left wakes it if need be.
	default:
		p.lastChanges = nil
		p.reset()
		return reconciler.Sooner(p.driftDue(), untilExpiry)
	}
}

// letGo reports whether the source is to lose its finalizer once the plan is done.
func (p *pass) letGo() bool { return !p.model.relevant && p.plan.retained == "" }
