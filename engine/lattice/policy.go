package lattice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

func targetOf(p *v1alpha1.TargetGroupPolicy) reference {
	return reference{p.Spec.TargetRef.Kind, key{Namespace: p.Namespace, Name: string(p.Spec.TargetRef.Name)}}
}

// flaw returns why a policy is not valid, or "".
func flaw(p *v1alpha1.TargetGroupPolicy) string {
	ref := p.Spec.TargetRef
	protocol, version := types.TargetGroupProtocol(ptr.Deref(p.Spec.Protocol, "HTTP")), types.TargetGroupProtocolVersion(ptr.Deref(p.Spec.ProtocolVersion, "HTTP1"))
	switch {
	case (ref.Kind != serviceKind || ref.Group != "") && (sourceKind(ref.Kind) != serviceExport || ref.Group != appnet.Group):
		return `spec.targetRef must be a Service, of the group "", or a ServiceExport, of the group ` + appnet.Group
	case ref.Namespace != nil && string(*ref.Namespace) != p.Namespace:
		return "spec.targetRef must be in the policy's own namespace"
	case !slices.Contains(protocol.Values(), protocol):
		return fmt.Sprintf("spec.protocol must be one of %v", protocol.Values())
	case !slices.Contains(version.Values(), version):
		return fmt.Sprintf("spec.protocolVersion must be one of %v", version.Values())
	default:
		return ""
	}
}

// winner returns a target's oldest valid policy, or nil.
func winner(all []v1alpha1.TargetGroupPolicy, target reference) (best *v1alpha1.TargetGroupPolicy) {
	for i := range all {
		p := &all[i]
		if targetOf(p) != target || flaw(p) != "" || p.DeletionTimestamp != nil {
			continue
		}
		if best == nil || cmp.Or(p.CreationTimestamp.Compare(best.CreationTimestamp.Time), cmp.Compare(p.Name, best.Name)) < 0 {
			best = p
		}
	}
	return best
}

// policies reports on TargetGroupPolicies. The sources apply them.
type policies struct{ *shared }

func (r policies) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	p, err := reconciler.Find[v1alpha1.TargetGroupPolicy](ctx, r.cached, req.NamespacedName)
	if p == nil || p.DeletionTimestamp != nil {
		return reconcile.Result{}, err
	}
	p = p.DeepCopy()
	reason, message, err := r.judge(ctx, p)
	if err != nil {
		return reconcile.Result{}, err
	}
	return ending(reconcile.Result{}, r.patchStatus(ctx, p, func() {
		r.env.SetCondition(&p.Status.Conditions, condition(p, gateway.PolicyConditionAccepted, reason == gateway.PolicyReasonAccepted, reason, message))
	}))
}

func (r policies) judge(ctx context.Context, p *v1alpha1.TargetGroupPolicy) (_ gateway.PolicyConditionReason, message string, err error) {
	if message := flaw(p); message != "" {
		return gateway.PolicyReasonInvalid, message, nil
	}
	target, exists := targetOf(p), false
	if target.kind == serviceKind {
		service, failure := reconciler.Find[corev1.Service](ctx, r.cached, target.key)
		exists, err = service != nil, failure
	} else if _, served := r.cached.source(serviceExport); served {
		export, failure := reconciler.Find[v1alpha1.ServiceExport](ctx, r.cached, target.key)
		exists, err = export != nil, failure
	}
	if !exists {
		return gateway.PolicyReasonTargetNotFound, fmt.Sprintf("%s %s does not exist; create it, or correct spec.targetRef", target.kind, target.key), err
	}
	all, err := r.cached.listPolicies(ctx, p.Namespace)
	if best := winner(all, target); best != nil && best.Name != p.Name {
		return gateway.PolicyReasonConflicted, fmt.Sprintf("The older policy %s has the same target; merge the two", best.Name), err
	}
	return gateway.PolicyReasonAccepted, "", err
}
