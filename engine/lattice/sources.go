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
	"github.com/towtank/towtank/engine/internal/kit"
	"github.com/towtank/towtank/engine/membership"
)

// patience is how long the cloud may refuse a step as too early before that counts as a failure.
const patience = 3 * time.Minute

// sources reconciles routes and exports.
type sources struct {
	*shared
	certificates *certificates
	passes       *engine.Passes
	kit.Memories[sourceMemory]
}

type sourceMemory struct {
	backoff
	// lastChanges are those of the last pass that had any. To repeat them is no progress.
	lastChanges  []cloud.Change
	refusedSince time.Time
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
	p := pass{sources: r, sourceMemory: r.Recall(req), waiter: waiter{Name, req}}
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
	return kit.Later(again), nil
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
	p.plan = plan{refusal: p.model.refusal, unresolved: p.model.unresolved}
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

func (p *pass) deploy(ctx context.Context) error {
	seen, err := p.observe(ctx, p.model)
	if err != nil {
		return err
	}
	p.plan = decide(p.model, seen, p.opts)
	if len(p.plan.actions)+len(p.plan.claims) > 0 {
		if err := p.confirm(ctx); err != nil {
			return err
		}
	}
	for _, c := range p.plan.claims {
		p.inventory.editGroup(c.id, func(g *group) { g.claim, g.backend = c.claim, c.backend })
	}
	if err := p.publish(ctx); err != nil {
		return err
	}
	var changes []cloud.Change
	for _, a := range p.plan.actions {
		if err := a.apply(ctx, p.shared); err != nil {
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
	switch {
	case p.opts.DryRun:
		return p.driftDue()
	case !p.plan.done():
		return p.next(transitionPoll)
	case p.plan.lacks:
		return p.next(obstaclePoll)
	case !p.model.relevant:
		return 0 // The key of a group that is left wakes it if need be.
	default:
		p.lastChanges = nil
		p.reset()
		return p.driftDue()
	}
}
