package targetgroup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/targetgroup/internal/bindings"
	"github.com/towtank/towtank/engine/targetgroup/internal/elb"
	"github.com/towtank/towtank/engine/targetgroup/internal/selection"
	"github.com/towtank/towtank/engine/targetgroup/internal/webhook"
)

// sync makes the target group of a binding that is not being deleted match its Service.
func (r *bindingReconciler) sync(ctx context.Context, b *binding, state *bindingState) (result, error) {
	if err := r.claim(ctx, b, state); err != nil {
		return result{}, err
	}
	if b.Spec.TargetType == nil || b.Spec.TargetGroupARN == "" {
		return result{}, engine.Stalled(selection.ReasonInvalidSpec, errors.New(
			"spec.targetType or spec.targetGroupARN is not set; create the binding again while the webhooks are installed"))
	}
	b, err := r.withGroupFields(ctx, b, state)
	if err != nil {
		return result{}, err
	}
	selector := r.selector
	selector.Pods = selection.GetPodBuffer()
	defer selector.Pods.Release()
	selected, err := selector.Select(ctx, b)
	if hasReason(err, selection.ReasonBackendNotFound) {
		return r.syncWithoutBackend(ctx, b, state, err)
	}
	if err != nil {
		return result{}, err
	}

	rules := r.requestRules(ctx, b, state, selected.Desired)
	selected.Postponed = rules.wait.postponed
	selected.StillWanted = func(ctx context.Context, unknown []membership.Member) ([]membership.Member, error) {
		return r.stillWanted(ctx, b, unknown)
	}
	outcome, err := state.tracker.Sync(ctx, b, state.set, selected.Desired)
	r.warnOfPreStopGaps(ctx, b, &state.gaps, selected.Wanted, outcome.Removed)
	return rules.finish(outcome, joinProblems(refusalsError(outcome.Refused), selected.Problem)), err
}

// claim does what must come before the first registration: it checks that the group belongs to the binding, and adds the finalizer.
func (r *bindingReconciler) claim(ctx context.Context, b *binding, state *bindingState) error {
	if err := r.checkOwnership(ctx, b); err != nil {
		return err
	}
	// A new process can get an older cache than the last process had, with a binding that has since been finalized.
	if state.inherited && !state.confirmed {
		if err := r.confirmCurrent(ctx, b); err != nil {
			return err
		}
		state.confirmed = true
	}
	err := r.patch(ctx, b, func() bool {
		added := controllerutil.AddFinalizer(b, v1beta1.Finalizer)
		return state.mustRecord && state.immutable.Record(b) || added
	})
	if err != nil {
		return engine.Failed(reasonFailedAddFinalizer, fmt.Errorf("adding the finalizer: %w", err))
	}
	// The checkpoint annotation tells the AWS Load Balancer Controller ("upstream") that the group is as it left it.
	// If it stayed, upstream could skip a needed reconcile after a switch back.
	err = r.patch(ctx, b, func() bool {
		had := hasCheckpoint(b)
		delete(b.Annotations, v1beta1.CheckpointAnnotation)
		delete(b.Annotations, v1beta1.CheckpointTimeAnnotation)
		return had
	})
	if err != nil {
		return fmt.Errorf("removing upstream's checkpoint: %w", err)
	}
	state.immutable.Restore(b) // The reply to a patch has the spec as it is stored.
	return nil
}

func hasCheckpoint(b *binding) bool {
	return metav1.HasAnnotation(b.ObjectMeta, v1beta1.CheckpointAnnotation) || metav1.HasAnnotation(b.ObjectMeta, v1beta1.CheckpointTimeAnnotation)
}

// patch calls change, and sends the result with an optimistic lock if change reports a change.
func (r *bindingReconciler) patch(ctx context.Context, b *binding, change func() bool) error {
	before := b.DeepCopy()
	if !change() {
		return nil
	}
	return cacheBehindOnConflict(r.env.Client.Patch(ctx, b, reconciler.LockedPatch(before)))
}

func cacheBehindOnConflict(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return errCacheBehind
	}
	return err
}

// An immutableEdit is how a binding's spec differs from the [bindings.Immutable] fields in force.
type immutableEdit struct {
	specified bindings.Immutable
	// reverted describes each edited field. It is empty if there is no edit.
	reverted []string
}

// handleEdit runs after a sync. It accepts an edit of immutable fields that corrects a mistake, and adds any other such edit to the result's problem.
func (r *bindingReconciler) handleEdit(ctx context.Context, b *binding, state *bindingState, edit immutableEdit, res result, syncErr error) (result, error) {
	if hasReason(syncErr, elb.ReasonGroupNotFound) {
		state.groupMissingSince = reconciler.Earlier(state.groupMissingSince, r.env.Clock.Now())
	} else {
		state.groupMissingSince = time.Time{}
	}
	if len(edit.reverted) == 0 || errors.Is(syncErr, errCacheBehind) {
		return res, syncErr
	}
	correction, err := r.isCorrection(ctx, state, edit.specified)
	if correction {
		return res, cmp.Or(r.patch(ctx, b, func() bool { return edit.specified.Record(b) }), errUnfinished)
	}
	if err != nil {
		r.env.Log.Error(err, "comparing an edited binding with its target group", "binding", client.ObjectKeyFromObject(b).String())
		res.Recheck = reconciler.Sooner(res.Recheck, r.opts.IdlePoll)
	}
	res.problem = joinProblems(engine.Stalled(reasonImmutableFieldChanged, fmt.Errorf(
		"%s, and cannot be changed, so the binding is served as it was; undo the edit, and create a new binding instead",
		strings.Join(edit.reverted, " and "))), res.problem)
	return res, syncErr
}

// isCorrection reports whether an edit is safe to follow. It is if it matches
// the same group's real fields, or replaces a group that has been missing for longer than reads lag.
func (r *bindingReconciler) isCorrection(ctx context.Context, state *bindingState, specified bindings.Immutable) (bool, error) {
	if !specified.Complete() {
		return false, nil
	}
	if specified.ARN != state.immutable.ARN {
		return !state.groupMissingSince.IsZero() && r.env.Clock.Now().Sub(state.groupMissingSince) >= consistency.RequestLanding, nil
	}
	group, err := state.group.Describe(ctx)
	if err != nil {
		return false, err
	}
	spec := v1beta1.TargetGroupBindingSpec{TargetType: &specified.TargetType, IPAddressType: &specified.IPAddressType, VpcID: specified.VPCID}
	return len(webhook.ValidateAgainstGroup(&spec, elb.SpecOf(group))) == 0, nil
}
