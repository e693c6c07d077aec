package targetgroup

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/initialsync"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/targetgroup/internal/bindings"
	"github.com/towtank/towtank/engine/targetgroup/internal/elb"
	"github.com/towtank/towtank/engine/targetgroup/internal/multicluster"
	"github.com/towtank/towtank/engine/targetgroup/internal/securitygroup"
	"github.com/towtank/towtank/engine/targetgroup/internal/selection"
)

type binding = v1beta1.TargetGroupBinding

// These end a reconcile early. They are not failures, and are not reported.
var (
	errCacheBehind = errors.New("the cache is behind the API server")
	errUnfinished  = errors.New("another reconcile is needed")
)

type bindingReconciler struct {
	env          engine.Env
	opts         options
	events       engine.Recorder
	elb          *elb.Client
	selector     selection.Selector
	multiCluster *multicluster.Config
	rules        *securitygroup.SharedCache
	metrics      membership.Metrics
	keptPods     membership.KeptPods
	startedAt    time.Time
	states       reconciler.States[bindingState]
}

// A result is what a reconcile has to report, apart from the error that stopped it.
type result struct {
	membership.Outcome
	// problem is a lasting problem that did not stop the reconcile.
	problem error
	rules   securitygroup.Status
	// noHealthyTargets is the problem for the HealthyTargets condition, if there is one.
	noHealthyTargets error
}

// pollingGates reports whether the next reconcile is due so soon that a readiness gate must be waiting.
func (r result) pollingGates() bool { return r.Recheck > 0 && r.Recheck <= 2*time.Second }

func (r *bindingReconciler) reconcile(ctx context.Context, key reconcile.Request) (reconciler.Outcome, error) {
	b := &binding{}
	if err := r.env.Client.Get(ctx, key.NamespacedName, b); err != nil {
		r.rules.Forget(key.NamespacedName)
		r.states.Get(key).set.Forget()
		r.states.Forget(key)
		return reconciler.Outcome{}, client.IgnoreNotFound(err)
	}
	state := r.states.Get(key)
	res, err := r.syncAndReport(ctx, b, state)
	if errors.Is(err, errCacheBehind) {
		return reconciler.Outcome{Result: reconciler.PollAfter(state.cacheBackoff.AfterStaleCache(r.env.Clock.Now()))}, nil
	}
	state.cacheBackoff.Reset()
	switch {
	case errors.Is(err, errUnfinished):
		r.env.Enqueue(Name, key) // Other keys go first.
		return reconciler.Outcome{}, nil
	case err != nil && !res.pollingGates():
		return reconciler.Outcome{}, err
	case err != nil:
		// Only a write to the cluster failed. Backing off would stop the polls that other pods' gates are waiting for.
		r.env.Log.Error(err, "retrying with the next poll", "binding", key.String())
	}
	retrying := cmp.Or(err, res.rules.Err)
	if !isStalled(res.problem) {
		retrying = cmp.Or(retrying, res.problem)
	}
	return reconciler.Outcome{Result: reconciler.PollAfter(res.Recheck), Retrying: retrying}, nil
}

// syncAndReport syncs or finalizes a binding, and updates its status. It returns an error only if a retry is needed.
func (r *bindingReconciler) syncAndReport(ctx context.Context, b *binding, state *bindingState) (res result, err error) {
	edit := r.observeBinding(b, state)
	if b.DeletionTimestamp == nil {
		res, err = r.sync(ctx, b, state)
		res, err = r.handleEdit(ctx, b, state, edit, res, err)
		res.noHealthyTargets = healthyTargetsProblem(b, res.Outcome)
	} else {
		res, err = r.finalize(ctx, b, state)
		if err == nil {
			return res, nil
		}
	}
	state.successEventDue = state.successEventDue || len(res.Added)+len(res.Removed) > 0
	switch {
	case err == nil && res.Unfinished:
		return res, errUnfinished
	case errors.Is(err, errUnfinished) || errors.Is(err, errCacheBehind):
		return res, err
	case err == nil && tooEarlyForReady(b, res):
		return res, nil
	default:
		return res, r.updateStatus(ctx, b, state, res, err)
	}
}

// describeForInitialSync says what is known about a binding without a call to AWS, so that first reconciles can be prioritized.
func (r *bindingReconciler) describeForInitialSync(ctx context.Context, key reconcile.Request) (initialsync.Set, bool) {
	b, _ := reconciler.Find[binding](ctx, r.env.Client, key.NamespacedName) // The reconcile reports an error.
	if b == nil || b.DeletionTimestamp != nil {
		return initialsync.Set{}, false
	}
	service, _ := reconciler.Find[corev1.Service](ctx, r.env.Client, bindings.ServiceKey(b))
	ready := meta.FindStatusCondition(b.Status.Conditions, v1beta1.ConditionReady)
	lostService := service == nil && (ready == nil || ready.Reason != selection.ReasonBackendNotFound)
	edited := ptr.Deref(b.Status.ObservedGeneration, b.Generation) != b.Generation
	set := initialsync.Set{UID: b.UID, Account: r.elb.Account(elb.RoleOf(&b.Spec)), New: !hasFinalizer(b), Outdated: lostService || edited}
	if bindings.TargetType(b) != v1beta1.TargetTypeInstance {
		set.Service = bindings.ServiceKey(b)
	}
	return set, true
}
