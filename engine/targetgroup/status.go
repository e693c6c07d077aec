package targetgroup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/targetgroup/internal/selection"
)

// Reasons of events and of the Ready condition. Packages elb and selection have more.
const (
	reasonReconciled            = "SuccessfullyReconciled"
	reasonFailedReconcile       = "FailedReconcile"
	reasonFailedCleanup         = "FailedCleanup"
	reasonFailedAddFinalizer    = "FailedAddFinalizer"
	reasonFailedRemoveFinalizer = "FailedRemoveFinalizer"
	reasonFailedNetwork         = "FailedNetworkReconcile"
	reasonFailedUpdateStatus    = "FailedUpdateStatus"
	reasonPreStopGap            = "PreStopGap"
	reasonGroupInUse            = "TargetGroupInUse"
	reasonTargetsRefused        = "TargetsRefused"
	reasonImmutableFieldChanged = "ImmutableFieldChanged"
)

func hasReason(err error, reason string) bool { return engine.ProblemOf(err, "").Reason == reason }

func isStalled(err error) bool { return engine.ProblemOf(err, "").Stalled }

// eventReason turns most of the condition's reasons into FailedReconcile, which is what existing alerts look for.
func eventReason(conditionReason string) string {
	switch conditionReason {
	case selection.ReasonBackendNotFound, reasonFailedCleanup, reasonFailedAddFinalizer, reasonFailedRemoveFinalizer, reasonFailedNetwork,
		membership.ReasonAwaitingReplacement, membership.ReasonNoTargets:
		return conditionReason
	default:
		return reasonFailedReconcile
	}
}

// updateStatus reports a reconcile in the status and in events, and returns the error to retry, if any.
func (r *bindingReconciler) updateStatus(ctx context.Context, b *binding, state *bindingState, res result, failure error) error {
	ready, retry := planReady(b.Generation, res, failure)
	state.restoreConditions(b)
	before := b.DeepCopy()
	changed := r.env.SetCondition(&b.Status.Conditions, ready)
	if failure == nil {
		changed = membership.SetProblemCondition(r.env, &b.Status.Conditions, membership.ConditionHealthyTargets, b.Generation, res.noHealthyTargets) || changed
	}
	newGeneration := failure == nil && ptr.Deref(b.Status.ObservedGeneration, 0) != b.Generation
	if newGeneration {
		b.Status.ObservedGeneration = new(b.Generation)
	}
	if changed || newGeneration {
		if err := r.patchStatus(ctx, b, before, state); err != nil && retry == nil {
			return err
		}
	}

	// Each failed attempt emits an event, as in the AWS Load Balancer Controller. A problem that lasts emits only one.
	var lasting []reconciler.Warning
	warn := func(reason, message string) {
		lasting = append(lasting, reconciler.Warning{Object: b, Reason: reason, Message: message})
	}
	switch {
	case retry != nil:
		r.events.Event(b, corev1.EventTypeWarning, eventReason(ready.Reason), ready.Message)
	case ready.Status == metav1.ConditionFalse:
		warn(eventReason(ready.Reason), ready.Message)
	case changed || state.successEventDue && !res.pollingGates():
		state.successEventDue = false
		r.events.Event(b, corev1.EventTypeNormal, reasonReconciled, "Successfully reconciled")
	}
	if hasRuleWithoutPorts(b) && b.DeletionTimestamp == nil {
		warn(reasonFailedNetwork, "a rule of spec.networking has no ports, so it opens none; for every TCP port, write ports: [{protocol: TCP}]")
	}
	// Alerts on this reason must fire even if another problem gives the condition its reason.
	if res.rules.Err != nil && ready.Reason != reasonFailedNetwork {
		warn(reasonFailedNetwork, res.rules.Err.Error())
	}
	if state.warnedGeneration != b.Generation {
		state.warnings = reconciler.Warnings{}
		state.warnedGeneration = b.Generation
	}
	state.warnings.Report(r.events, r.env.Clock.Now(), 0, lasting...)
	return retry
}

// patchStatus writes the status, and remembers its conditions if the reply lacks them.
// Before version 3.0, the AWS Load Balancer Controller's CRD has no status.conditions, so the API server drops them from every write.
func (r *bindingReconciler) patchStatus(ctx context.Context, b, before *binding, state *bindingState) error {
	sent := slices.Clone(b.Status.Conditions)
	if err := cacheBehindOnConflict(r.env.Client.Status().Patch(ctx, b, reconciler.LockedPatch(before))); err != nil {
		if !errors.Is(err, errCacheBehind) {
			r.events.Event(b, corev1.EventTypeWarning, reasonFailedUpdateStatus, "updating the status: "+err.Error())
		}
		return err
	}
	state.prunedConditions = nil
	if len(b.Status.Conditions) == 0 {
		state.prunedConditions = sent
	}
	return nil
}

// restoreConditions puts the dropped conditions back into a reconcile's copy of a binding. Otherwise every reconcile would write them again.
func (s *bindingState) restoreConditions(b *binding) {
	if len(b.Status.Conditions) == 0 {
		b.Status.Conditions = slices.Clone(s.prunedConditions)
	}
}

func refusalsError(refused []membership.Refusal) error {
	if len(refused) == 0 {
		return nil
	}
	lines := make([]string, len(refused))
	for i, r := range refused {
		lines[i] = fmt.Sprintf("target %s: %v", r.Member, r.Err)
		if _, capped := errors.AsType[membership.CapError](r.Err); capped {
			lines[i] += ", draining targets included; raise --max-targets-per-target-group"
		}
	}
	return engine.Failed(reasonTargetsRefused, errors.New(selection.Abridge(lines, "; ")))
}
