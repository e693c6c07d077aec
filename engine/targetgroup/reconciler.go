package targetgroup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/membership"
)

const (
	// urgentRecheck is the longest timer that still means a gate is waiting.
	urgentRecheck = 2 * time.Second
)

var (
	errCacheBehind = errors.New("the cache is behind the API server")
	errUnfinished  = errors.New("more passes are needed")
)

type reconciler struct {
	env       engine.Env
	events    engine.Recorder
	directory *directory
	opts      Options
	metrics   membership.Metrics
	passes    *engine.Passes
	began     time.Time

	mu     sync.Mutex // Guards the map. Each entry belongs to its key's worker.
	memory map[k8stypes.NamespacedName]*memory
}

// memory is what passes over one binding hand on to the next.
type memory struct {
	uid        k8stypes.UID
	set        *membership.Set
	departures departures
	// unconfirmed is set until a binding that an earlier process served is known to be there still.
	unconfirmed bool
	cacheWait   time.Duration
}

// A result is what a pass has to report.
type result struct {
	membership.Outcome
	// obstacle is a lasting problem that did not stop the pass.
	obstacle error
}

func newReconciler(env engine.Env, directory *directory, opts Options) *reconciler {
	r := &reconciler{
		env: env, events: env.Events("targetGroupBinding"), directory: directory, opts: opts,
		passes: env.Passes(Name), began: env.Clock.Now(), memory: map[k8stypes.NamespacedName]*memory{},
	}
	if !opts.DryRun {
		r.metrics = membership.NewMetrics(env, Name)
	}
	return r
}

func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	failed := true // It stays so after a panic.
	defer func() { r.passes.Record(req, failed) }()
	done, err := r.pass(ctx, req.NamespacedName)
	waiting := errors.Is(err, errUnfinished) || errors.Is(err, errCacheBehind)
	failed = !waiting && (err != nil || done.obstacle != nil && !isStalled(done.obstacle))
	switch {
	case errors.Is(err, errUnfinished):
		r.env.Enqueue(Name, req) // Other keys go first.
		return reconcile.Result{}, nil
	case errors.Is(err, errCacheBehind):
		return requeue(done.Recheck), nil
	case err != nil && done.Recheck > 0 && done.Recheck <= urgentRecheck:
		// Only a write to the cluster failed. Backing off would stop the polls
		// that other pods' gates are waiting for.
		r.env.Log.Error(err, "retrying with the next poll", "binding", req.String())
		return requeue(done.Recheck), nil
	case err != nil:
		return reconcile.Result{}, err
	default:
		return requeue(done.Recheck), nil
	}
}

// pass does a binding's work and reports on it. Its error is what is left to retry.
func (r *reconciler) pass(ctx context.Context, key k8stypes.NamespacedName) (done result, err error) {
	b := &binding{}
	if err := r.env.Client.Get(ctx, key, b); err != nil {
		r.forget(key)
		return done, client.IgnoreNotFound(err)
	}
	m := r.recall(b)
	defer func() {
		if errors.Is(err, errCacheBehind) {
			m.cacheWait = membership.CacheBackoff(m.cacheWait)
			done.Recheck = m.cacheWait
		} else {
			m.cacheWait = 0
		}
	}()
	if b.DeletionTimestamp == nil {
		done, err = r.sync(ctx, b)
	} else if done, err = r.finalize(ctx, b); err == nil {
		return done, nil
	}
	switch {
	case err == nil && done.Unfinished:
		return done, errUnfinished
	case errors.Is(err, errUnfinished) || errors.Is(err, errCacheBehind):
		return done, err // There is no verdict to report yet.
	default:
		return done, r.report(ctx, b, done, err)
	}
}

// requeue sets a timer that yields to events, so that changes go before polls.
func requeue(after time.Duration) reconcile.Result {
	return reconcile.Result{RequeueAfter: after, Priority: new(handler.LowPriority)}
}

func (r *reconciler) sync(ctx context.Context, b *binding) (result, error) {
	if err := unsupported(b); err != nil {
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
	if err := r.patchFinalizer(ctx, b, controllerutil.AddFinalizer); err != nil {
		return result{}, engine.Failed(reasonFailedAddFinalizer, fmt.Errorf("adding the finalizer: %w", err))
	}
	if b.Spec.TargetType == nil || b.Spec.TargetGroupARN == "" {
		return result{}, engine.Stalled(reasonInvalidSpec, errors.New(
			"spec.targetType or spec.targetGroupARN is not set; create the binding again while the webhooks are installed"))
	}

	chosen, err := r.cached().selectTargets(ctx, b)
	if hasReason(err, reasonBackendNotFound) {
		return r.abandon(ctx, b, err)
	} else if err != nil {
		return result{}, err
	}
	outcome, err := m.set.Sync(ctx, membership.Goal{
		Wanted:     chosen.wanted,
		Held:       chosen.held,
		Incomplete: chosen.incomplete,
		Spare: func(ctx context.Context, strangers []membership.Member) ([]membership.Member, error) {
			return r.stillWanted(ctx, b, strangers)
		},
	})
	r.reportGaps(ctx, b, &m.departures, chosen.wanted, outcome.Removed)
	return result{Outcome: outcome, obstacle: joinProblems(refusals(outcome.Refused), chosen.obstacle)}, err
}

func (r *reconciler) cached() selector {
	source := membership.Source{Reader: r.env.Client, Cached: true, Legacy: !r.opts.EndpointSlices}
	return selector{Source: source, failOpen: r.opts.FailOpen}
}

// live returns a selector that asks the API server about a few members.
func (r *reconciler) live(members []membership.Member) selector {
	only := map[string]bool{}
	for _, m := range members {
		only[m.ID] = true
	}
	return selector{Source: membership.Source{Reader: r.env.Live, Legacy: !r.opts.EndpointSlices}, only: only}
}

// stillWanted returns those of the members that live reads show to be wanted.
func (r *reconciler) stillWanted(ctx context.Context, b *binding, members []membership.Member) ([]membership.Member, error) {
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
func (r *reconciler) confirmCurrent(ctx context.Context, b *binding) error {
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

func (r *reconciler) patchFinalizer(ctx context.Context, b *binding, change func(client.Object, string) bool) error {
	before := b.DeepCopy()
	if !change(b, v1beta1.Finalizer) {
		return nil
	}
	return behindOnConflict(r.env.Client.Patch(ctx, b, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
}

func behindOnConflict(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return errCacheBehind
	}
	return err
}

func (r *reconciler) recall(b *binding) *memory {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := client.ObjectKeyFromObject(b)
	if m := r.memory[key]; m != nil && m.uid == b.UID {
		return m
	}
	remote := &remoteGroup{
		directory: r.directory, nodes: r.env.Client,
		arn: b.Spec.TargetGroupARN, vpcID: cmp.Or(b.Spec.VpcID, r.opts.VPCID),
		zones: map[membership.Member]string{},
	}
	// The finalizer comes before the first write, so without it there has been none.
	var inherited time.Time
	if controllerutil.ContainsFinalizer(b, v1beta1.Finalizer) {
		inherited = r.began
	}
	set := membership.NewSet(r.env, remote, membership.Options{
		Inherited: inherited,
		BatchSize: batchSize,
		Gate:      b.Gate(),
		Added: membership.Health{
			State:   membership.Checking,
			Reason:  string(types.TargetHealthReasonEnumRegistrationInProgress),
			Message: "Target registration is in progress",
		},
		IdlePoll:      r.opts.IdlePoll,
		DriftInterval: r.opts.DriftInterval,
		Metrics:       r.metrics,
	})
	r.memory[key] = &memory{
		uid: b.UID, set: set, unconfirmed: !inherited.IsZero(),
		departures: departures{serving: map[membership.Member]departure{}},
	}
	return r.memory[key]
}

func (r *reconciler) forget(key k8stypes.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.memory, key)
}
