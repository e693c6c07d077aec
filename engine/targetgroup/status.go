package targetgroup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/membership"
)

// Reasons of events, and of the Ready condition.
const (
	reasonReconciled            = "SuccessfullyReconciled"
	reasonBackendNotFound       = "BackendNotFound"
	reasonFailedReconcile       = "FailedReconcile"
	reasonFailedCleanup         = "FailedCleanup"
	reasonFailedAddFinalizer    = "FailedAddFinalizer"
	reasonFailedRemoveFinalizer = "FailedRemoveFinalizer"
	reasonFailedNetwork         = "FailedNetworkReconcile"
)

// Reasons of events alone.
const (
	reasonFailedUpdateStatus = "FailedUpdateStatus"
	reasonPreStopGap         = "PreStopGap"
)

// Reasons of the condition alone. Their events say FailedReconcile, which is
// what existing alerts look for.
const (
	reasonGroupNotFound    = "TargetGroupNotFound"
	reasonGroupInUse       = "TargetGroupInUse"
	reasonTargetsRefused   = "TargetsRefused"
	reasonIPFamilyMismatch = "IPFamilyMismatch"
	reasonNoNodePort       = "NoNodePort"
	reasonNoProviderID     = "NoProviderID"
	reasonNoServerID       = "NoServerID"
	reasonRoleNotAssumed   = "RoleNotAssumed"
	reasonInvalidSpec      = "InvalidSpec"
	reasonUnsupported      = "Unsupported"
)

func hasReason(err error, reason string) bool { return engine.ProblemOf(err, "").Reason == reason }

func isStalled(err error) bool { return engine.ProblemOf(err, "").Stalled }

// isReady reports whether the status says that all is well with the present spec.
func isReady(b *binding) bool {
	ready := meta.FindStatusCondition(b.Status.Conditions, v1beta1.ConditionReady)
	return ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == b.Generation
}

func eventReason(conditionReason string) string {
	switch conditionReason {
	case reasonBackendNotFound, reasonFailedCleanup, reasonFailedAddFinalizer, reasonFailedRemoveFinalizer, reasonFailedNetwork,
		membership.ReasonAwaitingReplacement, membership.ReasonNoTargets:
		return conditionReason
	default:
		return reasonFailedReconcile
	}
}

// report publishes a pass's result in the status and as events, and returns the
// error that should be retried, if any.
func (r *bindingReconciler) report(ctx context.Context, b *binding, done result, failure error) error {
	ready, retry := readyCondition(b, done, failure)
	r.recall(b).restoreConditions(b)
	before := b.DeepCopy()
	changed := r.env.SetCondition(&b.Status.Conditions, ready)
	if failure == nil {
		changed = membership.SetProblemCondition(r.env, &b.Status.Conditions, membership.ConditionHealthyTargets, b.Generation, done.shortage) || changed
	}
	newGeneration := failure == nil && ptr.Deref(b.Status.ObservedGeneration, 0) != b.Generation
	if newGeneration {
		b.Status.ObservedGeneration = new(b.Generation)
	}
	if changed || newGeneration {
		if err := r.patchStatus(ctx, b, before); err != nil {
			if !errors.Is(err, errCacheBehind) {
				r.events.Event(b, corev1.EventTypeWarning, reasonFailedUpdateStatus, "updating the status: "+err.Error())
			}
			if changed = false; retry == nil {
				return err
			}
		}
	}

	switch m := r.recall(b); {
	case ready.Status == metav1.ConditionFalse && (changed || retry != nil):
		r.events.Event(b, corev1.EventTypeWarning, eventReason(ready.Reason), ready.Message)
	case ready.Status == metav1.ConditionTrue && (changed || r.announces(m, done)):
		m.unannounced = false
		r.events.Event(b, corev1.EventTypeNormal, reasonReconciled, "Successfully reconciled")
	}
	// A binding adopted from upstream has no new generation, but turns Ready.
	if caveat := r.networkingCaveat(b); caveat != "" && (newGeneration || changed && ready.Status == metav1.ConditionTrue) {
		r.events.Event(b, corev1.EventTypeWarning, reasonFailedNetwork, caveat)
	}
	// Whichever problem gives the condition its reason, alerts on this one must fire.
	if changed && ready.Reason != reasonFailedNetwork && done.rules.Err != nil && b.DeletionTimestamp == nil {
		r.events.Event(b, corev1.EventTypeWarning, reasonFailedNetwork, engine.Clip(done.rules.Err.Error()))
	}
	return retry
}

// readyCondition returns what a pass has come to, and the failure if that is worth a retry.
func readyCondition(b *binding, done result, failure error) (ready metav1.Condition, retry error) {
	ready = metav1.Condition{
		Type: v1beta1.ConditionReady, ObservedGeneration: b.Generation,
		Status: metav1.ConditionTrue, Reason: reasonReconciled, Message: "The target group matches the Service",
	}
	if trouble := cmp.Or(failure, done.trouble()); trouble != nil {
		problem := engine.ProblemOf(trouble, reasonFailedReconcile)
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, problem.Reason, engine.Clip(problem.Error())
		if !problem.Stalled {
			retry = failure
		}
	}
	return ready, retry
}

// announces reports whether it is time to tell of changed targets.
func (r *bindingReconciler) announces(m *memory, done result) bool {
	return m.unannounced && (!r.opts.QuietRollouts || !done.polling())
}

// shortage describes a group that lives on targets which it no longer wants, or that has been emptied.
// The condition is what tells a later process that an empty group once had targets.
func shortage(b *binding, outcome membership.Outcome) error {
	if err := outcome.Wait.Err(); err != nil {
		return engine.Stalled(membership.ReasonAwaitingReplacement, err)
	}
	if !outcome.Empty || !outcome.Used && !meta.IsStatusConditionFalse(b.Status.Conditions, membership.ConditionHealthyTargets) {
		return nil
	}
	remedy := fmt.Sprintf("check the selector and the pods of Service %s", b.Spec.ServiceRef.Name)
	if targetType(b) == v1beta1.TargetTypeInstance {
		remedy = "check spec.nodeSelector, and the nodes' readiness, labels and taints"
	}
	return engine.Stalled(membership.ReasonNoTargets, errors.New("the binding had targets, and has none left; unless that is intended, "+remedy))
}

func refusals(refused []membership.Refusal) error {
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
	return engine.Failed(reasonTargetsRefused, errors.New(abridge(lines, "; ")))
}

// joinProblems keeps the first problem's reason, and both messages.
func joinProblems(a, b error) error {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return fmt.Errorf("%w; %w", a, b)
}

// abridge joins the first few items and counts the rest.
func abridge(items []string, separator string) string {
	const shown = 3
	if len(items) <= shown {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:shown], separator), separator, len(items)-shown)
}
