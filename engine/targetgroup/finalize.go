package targetgroup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/targetgroup/internal/bindings"
	"github.com/towtank/towtank/engine/targetgroup/internal/elb"
	"github.com/towtank/towtank/engine/targetgroup/internal/selection"
)

// finalize cleans up after a deleted binding, and removes its finalizer. It does not wait for the targets to drain.
// It does wait while a request to register a target or create a ConfigMap may yet take effect, as nothing would undo that.
func (r *bindingReconciler) finalize(ctx context.Context, b *binding, state *bindingState) (result, error) {
	if !hasFinalizer(b) {
		return result{}, nil
	}
	failed := func(err error) (result, error) {
		return result{}, &engine.Problem{Reason: reasonFailedCleanup, Stalled: isStalled(err), Err: fmt.Errorf("cleaning up: %w", err)}
	}
	outcome, err := r.releaseTargets(ctx, b, state)
	if err != nil || len(outcome.Removed) > 0 {
		state.emptiedAt = time.Time{}
	}
	if err != nil {
		return failed(err)
	}
	rules, rulesWait := r.releaseRules(ctx, b, state)
	if rules.Err != nil {
		return failed(rules.Err)
	}
	var configMapWait time.Duration
	if !outcome.AwaitingLateAdd {
		configMapWait, err = state.tracker.DeleteConfigMap(ctx, b)
		if err != nil {
			return failed(err)
		}
	}
	if outcome.AwaitingLateAdd || rules.Pending || configMapWait > 0 {
		outcome.Recheck = reconciler.Sooner(outcome.Recheck, reconciler.Sooner(rulesWait, configMapWait))
		return result{Outcome: outcome}, nil
	}
	if err := r.patch(ctx, b, func() bool { return controllerutil.RemoveFinalizer(b, v1beta1.Finalizer) }); err != nil {
		return result{}, engine.Failed(reasonFailedRemoveFinalizer, fmt.Errorf("removing the finalizer: %w", err))
	}
	return result{}, nil
}

// releaseTargets empties a deleted binding's group, unless the group belongs to another binding, and opens its pods' gates.
func (r *bindingReconciler) releaseTargets(ctx context.Context, b *binding, state *bindingState) (outcome membership.Outcome, err error) {
	// A stale copy of the binding could empty a group that a successor has already filled.
	if err := r.confirmCurrent(ctx, b); err != nil {
		return outcome, err
	}
	err = r.checkOwnership(ctx, b)
	if err == nil && b.Spec.TargetGroupARN != "" {
		outcome, err = r.closeGroup(ctx, b, state)
	}
	if err != nil && !hasReason(err, reasonGroupInUse) {
		return outcome, err
	}
	// The read bypasses the cache, because no later reconcile will come for a pod that the cache has yet to see.
	return outcome, r.openGates(ctx, b, r.env.Live)
}

// closeGroup deregisters all targets of a deleted binding.
func (r *bindingReconciler) closeGroup(ctx context.Context, b *binding, state *bindingState) (membership.Outcome, error) {
	// After a restart, a stale read may miss what was just registered. The Service's targets are
	// the best guess at that, if they can be selected. A shared group's ConfigMap has the exact list.
	var likely selection.Result
	if !b.Spec.MultiClusterTargetGroup {
		likely, _ = r.selector.Select(ctx, b)
	}
	state.set.Close(likely.Wanted)
	outcome, err := deregisterAll(ctx, b, state)
	if err == nil && outcome.Unfinished {
		err = errUnfinished
	}
	// ELBv2 refuses to deregister a target that is not there, which is fine unless the last read listed it.
	known := maps.Collect(state.set.Known())
	refused := slices.DeleteFunc(slices.Clone(outcome.Refused), func(r membership.Refusal) bool { return !known[r.Member].Present() })
	return outcome, cmp.Or(err, refusalsError(refused))
}

// syncWithoutBackend empties the group of a binding whose Service or port is missing, once uncached reads confirm that.
func (r *bindingReconciler) syncWithoutBackend(ctx context.Context, b *binding, state *bindingState, missing error) (result, error) {
	if err := r.confirmCurrent(ctx, b); err != nil {
		return result{}, err
	}
	_, err := r.selector.Live(r.env.Live, nil).Select(ctx, b)
	switch {
	case hasReason(err, selection.ReasonBackendNotFound):
	case err == nil || isStalled(err):
		return result{}, errCacheBehind
	default:
		return result{}, err
	}
	outcome, err := deregisterAll(ctx, b, state)
	if err != nil {
		return result{Outcome: outcome}, err
	}
	res := r.requestRules(ctx, b, state, membership.Desired{}).finish(outcome, missing) // The last targets still get requests.
	err = state.tracker.DeleteEmptyConfigMap(ctx)
	return res, cmp.Or(r.openGates(ctx, b, r.env.Client, bindings.PodsByGate.Is(string(b.Gate()))), err)
}

// deregisterAll deregisters all of the binding's targets. A group that is gone, or whose ARN was never valid, counts as empty.
func deregisterAll(ctx context.Context, b *binding, state *bindingState) (membership.Outcome, error) {
	clear(state.gaps.serving)
	outcome, err := state.tracker.Sync(ctx, b, state.set, membership.Desired{})
	code := cloud.Code(err)
	if code == elb.CodeGroupNotFound || code == elb.CodeValidation && !state.listsOwnTargets() {
		return membership.Outcome{
			Removed: outcome.Removed, Empty: true, Used: outcome.Used,
			AwaitingLateAdd: outcome.AwaitingLateAdd, Recheck: cmp.Or(outcome.Recheck, engine.MaxBackoff),
		}, nil
	}
	return outcome, err
}

// listsOwnTargets reports whether the last read showed a target that the binding has yet to deregister.
func (s *bindingState) listsOwnTargets() bool {
	for m, state := range s.set.Known() {
		if state.Present() && s.tracker.Owns(m) {
			return true
		}
	}
	return false
}

func (r *bindingReconciler) openGates(ctx context.Context, b *binding, from client.Reader, opts ...client.ListOption) error {
	var pods corev1.PodList
	if err := from.List(ctx, &pods, append(opts, client.InNamespace(b.Namespace), client.UnsafeDisableDeepCopy)...); err != nil {
		return fmt.Errorf("listing pods to release their gates: %w", err)
	}
	return membership.OpenGates(ctx, r.env, pods.Items, b.Gate(), "Target Group Binding is deleted")
}
