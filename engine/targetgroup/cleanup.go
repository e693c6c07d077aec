package targetgroup

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/targetgroup/internal/ingress"
)

const releaseMessage = "Target Group Binding is deleted"

// finalize cleans up after a deleted binding and lets it go. It does not wait
// for the targets to drain, but does for a registration or a ConfigMap that may be
// on its way: nothing would ever remove that.
func (r *bindingReconciler) finalize(ctx context.Context, b *binding) (result, error) {
	if !controllerutil.ContainsFinalizer(b, v1beta1.Finalizer) {
		return result{}, nil
	}
	outcome, err := r.cleanUp(ctx, b)
	if err != nil || len(outcome.Removed) > 0 {
		r.recall(b).emptiedAt = time.Time{}
	}
	var rules ingress.Verdict
	if err == nil {
		rules = r.releaseRules(ctx, b, &outcome)
		err = rules.Err
	}
	if err == nil && !outcome.AwaitingLateAdd && r.recall(b).mayTrackTargets {
		var again time.Duration
		again, err = r.discardTrackedTargets(ctx, b)
		outcome.AwaitingLateAdd, outcome.Recheck = again > 0, reconciler.Sooner(outcome.Recheck, again)
	}
	if err != nil {
		return result{}, &engine.Problem{Reason: reasonFailedCleanup, Stalled: isStalled(err), Err: fmt.Errorf("cleaning up: %w", err)}
	}
	if outcome.AwaitingLateAdd || rules.Pending {
		return result{Outcome: outcome}, nil
	}
	if err := r.patchFinalizer(ctx, b, controllerutil.RemoveFinalizer); err != nil {
		return result{}, engine.Failed(reasonFailedRemoveFinalizer, fmt.Errorf("removing the finalizer: %w", err))
	}
	return result{}, nil
}

// releaseRules gives up the rules of a binding whose group has been emptied. The verdict is pending while the binding must stay.
func (r *bindingReconciler) releaseRules(ctx context.Context, b *binding, outcome *membership.Outcome) ingress.Verdict {
	if wait := r.retainRules(ctx, b); wait > 0 {
		outcome.Recheck = reconciler.Sooner(outcome.Recheck, wait)
		return ingress.Verdict{Pending: true}
	}
	return r.withdrawRules(b)
}

func (r *bindingReconciler) cleanUp(ctx context.Context, b *binding) (outcome membership.Outcome, err error) {
	if err := r.directory.roles.unsupported(b); err != nil {
		return outcome, fmt.Errorf("%w, or deregister its targets and remove the finalizer yourself", err)
	}
	// A stale copy could empty a group that a successor has already filled.
	if err := r.confirmCurrent(ctx, b); err != nil {
		return outcome, err
	}
	if outcome, err = r.emptyForGood(ctx, b); err != nil {
		return outcome, err
	}
	// There is no later pass for a pod that the cache has yet to see.
	return outcome, r.releaseGates(ctx, b, r.env.Live)
}

// emptyForGood empties the binding's group, if it has one that is its own.
func (r *bindingReconciler) emptyForGood(ctx context.Context, b *binding) (membership.Outcome, error) {
	switch err := r.checkOwnership(ctx, b); {
	case hasReason(err, reasonGroupInUse):
		return membership.Outcome{}, nil
	case err != nil || b.Spec.TargetGroupARN == "":
		return membership.Outcome{}, err
	}
	// After a restart, a lagging read may miss what was just registered. If the
	// Service cannot say what that was, the read is all there is.
	var likely selection
	if !b.Spec.MultiClusterTargetGroup { // Else the tracked targets say it.
		likely, _ = r.cached().selectTargets(ctx, b)
	}
	r.recall(b).set.Close(likely.wanted)
	outcome, err := r.empty(ctx, b)
	if err == nil && outcome.Unfinished {
		err = errUnfinished
	}
	return outcome, cmp.Or(err, refusals(r.recall(b).stillListed(outcome.Refused)))
}

// abandon empties the group of a binding whose backend is missing.
func (r *bindingReconciler) abandon(ctx context.Context, b *binding, missing error) (result, error) {
	if err := r.confirmCurrent(ctx, b); err != nil {
		return result{}, err
	}
	if _, err := r.live(nil).selectTargets(ctx, b); !hasReason(err, reasonBackendNotFound) {
		if err == nil || isStalled(err) {
			err = errCacheBehind
		}
		return result{}, err
	}
	outcome, err := r.empty(ctx, b)
	if err != nil {
		return result{Outcome: outcome}, err
	}
	m := r.recall(b)
	rules := r.askForRules(ctx, b, m, selection{}).conclude(&outcome) // The last targets still get requests.
	done := result{Outcome: outcome, obstacle: missing, rules: rules}
	if tracked := m.remote.tracked; tracked != nil && tracked.ours.Len() == 0 {
		err = tracked.discard(ctx)
	}
	return done, cmp.Or(r.releaseGates(ctx, b, r.env.Client, client.MatchingFields{byGate: gateName(b)}), err)
}

// empty deregisters every target of ours. A group that is gone or was never valid has none.
func (r *bindingReconciler) empty(ctx context.Context, b *binding) (membership.Outcome, error) {
	m := r.recall(b)
	clear(m.departures.serving)
	outcome, err := r.converge(ctx, b, m, membership.Desired{})
	if code := cloud.Code(err); code == codeGroupNotFound || code == codeValidation && !m.listsOwnTargets() {
		return membership.Outcome{
			Removed: outcome.Removed, Empty: true, Used: outcome.Used, AwaitingLateAdd: outcome.AwaitingLateAdd, Recheck: cmp.Or(outcome.Recheck, engine.MaxBackoff),
		}, nil
	}
	return outcome, err
}

func (r *bindingReconciler) releaseGates(ctx context.Context, b *binding, from client.Reader, opts ...client.ListOption) error {
	var pods corev1.PodList
	if err := from.List(ctx, &pods, append(opts, client.InNamespace(b.Namespace), client.UnsafeDisableDeepCopy)...); err != nil {
		return fmt.Errorf("listing pods to release their gates: %w", err)
	}
	return membership.OpenGates(ctx, r.env, pods.Items, b.Gate(), releaseMessage)
}
