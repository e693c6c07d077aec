package targetgroup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/targetgroup/internal/bindings"
	"github.com/towtank/towtank/engine/targetgroup/internal/elb"
)

func hasFinalizer(b *binding) bool { return controllerutil.ContainsFinalizer(b, v1beta1.Finalizer) }

// observeBinding brings the state up to date with the binding. In the reconcile's
// copy of the binding, it reverts any edit of the immutable fields, and returns that edit.
func (r *bindingReconciler) observeBinding(b *binding, state *bindingState) immutableEdit {
	edit := immutableEdit{specified: bindings.Specified(b)}
	immutable := planImmutable(b, state.immutable, r.opts.VPCID)
	edit.reverted = immutable.Restore(b)
	if state.uid != b.UID || state.group.ARN != immutable.ARN {
		state.set.Forget()
		*state = r.newState(b)
	}
	if state.immutable.VPCID != immutable.VPCID && immutable.VPCID != "" {
		state.group.VPCID = immutable.VPCID
	}
	state.immutable = immutable
	state.mustRecord = r.opts.WebhooksOff || len(edit.reverted) > 0
	state.group.Role = elb.RoleOf(&b.Spec)
	state.tracker.Observe(b)
	state.restoreConditions(b)
	return edit
}

// checkOwnership fails if an older binding has b's target group, unless both share it. The webhook refuses a second
// binding, but cannot when both are created at once. They would then deregister each other's targets without end.
func (r *bindingReconciler) checkOwnership(ctx context.Context, b *binding) error {
	others, err := bindings.OthersOfGroup(ctx, r.env.Client, b)
	for i := range others {
		other := &others[i]
		if bindings.CompareAge(other, b) < 0 && !bindings.MayShareGroup(other, b) {
			return engine.Failed(reasonGroupInUse, fmt.Errorf(
				"target group %s belongs to binding %s; delete one of the two", b.Spec.TargetGroupARN, client.ObjectKeyFromObject(other)))
		}
	}
	return err
}

// confirmCurrent checks with the API server that the cached binding is up to date.
func (r *bindingReconciler) confirmCurrent(ctx context.Context, b *binding) error {
	var live binding
	if err := r.env.Live.Get(ctx, client.ObjectKeyFromObject(b), &live); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the binding: %w", err)
	}
	finalized := live.DeletionTimestamp != nil && !hasFinalizer(&live)
	if live.UID != b.UID || live.Generation != b.Generation || finalized {
		return errCacheBehind
	}
	return nil
}

// stillWanted returns the given targets that uncached reads show to be wanted, or cannot yet decide on.
func (r *bindingReconciler) stillWanted(ctx context.Context, b *binding, members []membership.Member) ([]membership.Member, error) {
	if err := r.confirmCurrent(ctx, b); err != nil {
		return nil, err
	}
	live, err := r.selector.Live(r.env.Live, members).Select(ctx, b)
	if isStalled(err) {
		return nil, errCacheBehind
	}
	wanted := membership.Members(live.Wanted)
	return slices.DeleteFunc(slices.Clone(members), func(m membership.Member) bool { return !live.Undecided[m.ID] && !slices.Contains(wanted, m) }), err
}

// withGroupFields returns the binding with its group's address type and protocol, where it lacks them.
// The AWS Load Balancer Controller wrote no protocol before 2.14, and any write in the version v1alpha1 drops both.
// It fails only if the targets cannot be selected without them, as in an IPv6 or QUIC group.
func (r *bindingReconciler) withGroupFields(ctx context.Context, b *binding, state *bindingState) (*binding, error) {
	ipTargets := bindings.TargetType(b) == v1beta1.TargetTypeIP
	if !ipTargets || b.Spec.IPAddressType != nil {
		b = r.withProtocol(ctx, b, state)
		if !ipTargets || b.Spec.TargetGroupProtocol != nil || state.groupSpec != nil {
			return b, nil
		}
		var pods corev1.PodList
		if err := r.env.Client.List(ctx, &pods, client.InNamespace(b.Namespace), client.UnsafeDisableDeepCopy); err != nil {
			return nil, fmt.Errorf("listing pods: %w", err)
		}
		if !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
			return metav1.HasAnnotation(pod.ObjectMeta, v1beta1.QUICContainersAnnotation)
		}) {
			return b, nil
		}
	}
	return state.fillFromGroup(ctx, b)
}

// withProtocol returns the binding with its group's protocol, if the spec has no protocol and the group can be looked up.
// A failed lookup is not repeated soon, because deregistrations wait for it.
func (r *bindingReconciler) withProtocol(ctx context.Context, b *binding, state *bindingState) *binding {
	now := r.env.Clock.Now()
	if b.Spec.TargetGroupProtocol != nil || b.Spec.TargetGroupARN == "" || state.groupSpec == nil && now.Before(state.groupSpecRetryAt) {
		return b
	}
	filled, err := state.fillFromGroup(ctx, b)
	if err != nil {
		state.groupSpecRetryAt = now.Add(membership.MaxDriftInterval)
		return b
	}
	return filled
}

func (s *bindingState) fillFromGroup(ctx context.Context, b *binding) (*binding, error) {
	if s.groupSpec == nil {
		group, err := s.group.Describe(ctx)
		if err != nil {
			return nil, err
		}
		s.groupSpec = new(elb.SpecOf(group))
	}
	filled := b.DeepCopy()
	filled.Spec.IPAddressType = cmp.Or(b.Spec.IPAddressType, s.groupSpec.IPAddressType)
	filled.Spec.TargetGroupProtocol = cmp.Or(b.Spec.TargetGroupProtocol, s.groupSpec.TargetGroupProtocol)
	return filled, nil
}
