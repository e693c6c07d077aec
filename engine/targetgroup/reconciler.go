package targetgroup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/targetgroup/internal/ingress"
)

// urgentRecheck is the longest timer that still means a gate is waiting.
const urgentRecheck = 2 * time.Second

var (
	errCacheBehind = errors.New("the cache is behind the API server")
	errUnfinished  = errors.New("more passes are needed")
)

type bindingReconciler struct {
	env       engine.Env
	events    engine.Recorder
	directory *directory
	// board is nil if security groups are left alone.
	board   *ingress.Board
	opts    Options
	metrics membership.Metrics
	kept    membership.KeptPods
	passes  *engine.Passes
	began   time.Time

	mu     sync.Mutex // Guards the map. Each entry belongs to its key's worker.
	memory map[k8stypes.NamespacedName]*memory
}

// A result is what a pass has to report.
type result struct {
	membership.Outcome
	// obstacle is a lasting problem that did not stop the pass.
	obstacle error
	rules    ingress.Verdict
	// shortage is why the group has no healthy target that is wanted, if that is to be reported.
	shortage error
}

// polling reports whether the next pass is due so soon that a gate must be waiting.
func (r result) polling() bool { return r.Recheck > 0 && r.Recheck <= urgentRecheck }

func (r result) trouble() error {
	if r.rules.Err == nil {
		return cmp.Or(r.obstacle, r.shortage)
	}
	return joinProblems(r.obstacle, engine.Failed(reasonFailedNetwork, r.rules.Err))
}

func newReconciler(env engine.Env, directory *directory, board *ingress.Board, opts Options) *bindingReconciler {
	r := &bindingReconciler{
		env: env, events: env.Events("targetGroupBinding"), directory: directory, board: board, opts: opts,
		passes: env.Passes(Name), began: env.Clock.Now(), memory: map[k8stypes.NamespacedName]*memory{},
	}
	if !opts.DryRun {
		r.metrics = membership.NewMetrics(env, Name)
	}
	return r
}

func (r *bindingReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	failed := true // It stays so after a panic.
	defer func() { r.passes.Record(req, failed) }()
	done, err := r.pass(ctx, req.NamespacedName)
	waiting := errors.Is(err, errUnfinished) || errors.Is(err, errCacheBehind)
	failed = !waiting && (err != nil || done.rules.Err != nil || done.obstacle != nil && !isStalled(done.obstacle))
	switch {
	case errors.Is(err, errUnfinished):
		r.env.Enqueue(Name, req) // Other keys go first.
		return reconcile.Result{}, nil
	case errors.Is(err, errCacheBehind):
		return reconciler.PollAfter(done.Recheck), nil
	case err != nil && done.polling():
		// Only a write to the cluster failed. Backing off would stop the polls
		// that other pods' gates are waiting for.
		r.env.Log.Error(err, "retrying with the next poll", "binding", req.String())
		return reconciler.PollAfter(done.Recheck), nil
	case err != nil:
		return reconcile.Result{}, err
	default:
		return reconciler.PollAfter(done.Recheck), nil
	}
}

// pass does a binding's work and reports on it. Its error is what is left to retry.
func (r *bindingReconciler) pass(ctx context.Context, key k8stypes.NamespacedName) (done result, err error) {
	b := &binding{}
	if err := r.env.Client.Get(ctx, key, b); err != nil {
		r.forget(key)
		return done, client.IgnoreNotFound(err)
	}
	edited := r.undoEdit(b)
	m := r.recall(b)
	m.follow(b)
	defer func() {
		if errors.Is(err, errCacheBehind) {
			m.cacheWait = membership.CacheBackoff(m.cacheWait)
			done.Recheck = m.cacheWait
		} else {
			m.cacheWait = 0
		}
	}()
	if b.DeletionTimestamp == nil {
		done, err = r.syncEdited(ctx, b, edited)
		done.shortage = shortage(b, done.Outcome)
	} else if done, err = r.finalize(ctx, b); err == nil {
		return done, nil
	}
	m.unannounced = m.unannounced || len(done.Added)+len(done.Removed) > 0
	switch {
	case err == nil && done.Unfinished:
		return done, errUnfinished
	case errors.Is(err, errUnfinished) || errors.Is(err, errCacheBehind):
		return done, err // There is no verdict to report yet.
	case err == nil && done.trouble() == nil && ((done.Queued || done.rules.Pending) && !isReady(b) || len(done.Wait.Members) > 0):
		return done, nil // It is too early to say that all is well.
	default:
		return done, r.report(ctx, b, done, err)
	}
}

func (r *bindingReconciler) sync(ctx context.Context, b *binding) (result, error) {
	if err := r.directory.roles.unsupported(b); err != nil {
		return result{}, err
	}
	if err := r.checkOwnership(ctx, b); err != nil {
		return result{}, err
	}
	m := r.recall(b)
	// A new process can be given an older cache than the last one had, with a
	// binding in it that has since been cleaned up and let go.
	if m.unconfirmed {
		if err := r.confirmCurrent(ctx, b); err != nil {
			return result{}, err
		}
		m.unconfirmed = false
	}
	if err := r.patchFinalizer(ctx, b, m.claim); err != nil {
		return result{}, engine.Failed(reasonFailedAddFinalizer, fmt.Errorf("adding the finalizer: %w", err))
	}
	if err := r.dropCheckpoint(ctx, b); err != nil {
		return result{}, err
	}
	m.bound.impose(b) // The reply to a patch has the spec as it is stored.
	if b.Spec.TargetType == nil || b.Spec.TargetGroupARN == "" {
		return result{}, engine.Stalled(reasonInvalidSpec, errors.New(
			"spec.targetType or spec.targetGroupARN is not set; create the binding again while the webhooks are installed"))
	}

	b, err := m.completed(ctx, b)
	if err != nil {
		return result{}, err
	}
	cached := r.cached()
	cached.shelf = borrowShelf()
	defer cached.shelf.giveBack()
	chosen, err := cached.selectTargets(ctx, b)
	if hasReason(err, reasonBackendNotFound) {
		return r.abandon(ctx, b, err)
	} else if err != nil {
		return result{}, err
	}
	rules := r.askForRules(ctx, b, m, chosen)
	outcome, err := r.converge(ctx, b, m, membership.Desired{
		Wanted:          chosen.wanted,
		LastResort:      chosen.lastResort,
		Undecided:       chosen.held,
		Postponed:       rules.postponed,
		CacheIncomplete: chosen.incomplete,
		Workload:        chosen.workload,
		StillWanted: func(ctx context.Context, strangers []membership.Member) ([]membership.Member, error) {
			return r.stillWanted(ctx, b, strangers)
		},
	})
	r.reportGaps(ctx, b, &m.departures, chosen.wanted, outcome.Removed)
	verdict := rules.conclude(&outcome)
	return result{Outcome: outcome, obstacle: joinProblems(refusals(outcome.Refused), chosen.obstacle), rules: verdict}, err
}

func (r *bindingReconciler) cached() selector {
	source := membership.Source{Reader: r.env.Client, Cached: true, Legacy: !r.opts.EndpointSlices}
	return selector{Source: source, failOpen: r.opts.FailOpen}
}

// live returns a selector that asks the API server about a few members.
func (r *bindingReconciler) live(members []membership.Member) selector {
	only := map[string]bool{}
	for _, m := range members {
		only[m.ID] = true
	}
	return selector{Source: membership.Source{Reader: r.env.Live, Legacy: !r.opts.EndpointSlices}, only: only}
}

// stillWanted returns those of the members that live reads show to be wanted.
func (r *bindingReconciler) stillWanted(ctx context.Context, b *binding, members []membership.Member) ([]membership.Member, error) {
	if err := r.confirmCurrent(ctx, b); err != nil {
		return nil, err
	}
	chosen, err := r.live(members).selectTargets(ctx, b)
	if isStalled(err) {
		return nil, errCacheBehind
	}
	return slices.DeleteFunc(slices.Clone(members), func(m membership.Member) bool {
		return !chosen.held[m.ID] && !slices.ContainsFunc(chosen.wanted, func(w membership.Wanted) bool { return w.Member == m })
	}), err
}

// confirmCurrent checks that the cached binding is still the real one.
func (r *bindingReconciler) confirmCurrent(ctx context.Context, b *binding) error {
	var live binding
	if err := r.env.Live.Get(ctx, client.ObjectKeyFromObject(b), &live); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the binding: %w", err)
	}
	released := live.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(&live, v1beta1.Finalizer)
	if live.UID != b.UID || live.Generation != b.Generation || released {
		return errCacheBehind
	}
	return nil
}

func (r *bindingReconciler) patchFinalizer(ctx context.Context, b *binding, change func(client.Object, string) bool) error {
	before := b.DeepCopy()
	if !change(b, v1beta1.Finalizer) {
		return nil
	}
	return behindOnConflict(r.env.Client.Patch(ctx, b, reconciler.LockedPatch(before)))
}

// dropCheckpoint removes what tells upstream that the group is as it left it. Were
// it there after a switch back, upstream could skip the pass that mends the group.
func (r *bindingReconciler) dropCheckpoint(ctx context.Context, b *binding) error {
	if !hasCheckpoint(b) {
		return nil
	}
	before := b.DeepCopy()
	delete(b.Annotations, v1beta1.CheckpointAnnotation)
	delete(b.Annotations, v1beta1.CheckpointTimeAnnotation)
	if err := behindOnConflict(r.env.Client.Patch(ctx, b, reconciler.LockedPatch(before))); err != nil {
		return fmt.Errorf("removing upstream's checkpoint: %w", err)
	}
	return nil
}

func hasCheckpoint(b *binding) bool {
	return metav1.HasAnnotation(b.ObjectMeta, v1beta1.CheckpointAnnotation) || metav1.HasAnnotation(b.ObjectMeta, v1beta1.CheckpointTimeAnnotation)
}

func behindOnConflict(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return errCacheBehind
	}
	return err
}
