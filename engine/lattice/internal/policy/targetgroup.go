package policy

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/queue"
	"github.com/towtank/towtank/engine/lattice/internal/shared"
)

// groupPolicyController only writes the status of TargetGroupPolicies. They are applied by the routes and ServiceExports.
type groupPolicyController struct{ *shared.Deps }

// DeclareTargetGroupPolicies returns the work queue of TargetGroupPolicies.
func DeclareTargetGroupPolicies(d *shared.Deps) engine.Controller {
	inNamespace := func(ctx context.Context, o client.Object) (keys []reconcile.Request) {
		all, err := d.Cached.GroupPolicies(ctx, o.GetNamespace())
		d.LogWatchError(err)
		for _, p := range all {
			keys = append(keys, reconciler.OwnKey(ctx, p)...)
		}
		return keys
	}
	noUpdates := reconciler.OnUpdate(func(_, _ client.Object) bool { return false })
	var watches []engine.Watch
	if d.Cached.HasGroupPolicies {
		watches = append(watches, reconciler.Watch(&v1alpha1.TargetGroupPolicy{}, inNamespace), reconciler.Watch(&corev1.Service{}, inNamespace, noUpdates))
	}
	if d.Cached.HasGroupPolicies && d.Cached.Serves(model.ExportKind) {
		watches = append(watches, reconciler.Watch(&v1alpha1.ServiceExport{}, inNamespace, noUpdates))
	}
	return engine.Controller{Name: queue.TargetGroupPolicies, Reconciler: d.Reconciler(queue.TargetGroupPolicies, groupPolicyController{d}.reconcile), Watches: watches}
}

func (c groupPolicyController) reconcile(ctx context.Context, key reconcile.Request) (reconciler.Outcome, error) {
	p, err := reconciler.Find[v1alpha1.TargetGroupPolicy](ctx, c.Cached, key.NamespacedName)
	if p == nil || p.DeletionTimestamp != nil {
		return reconciler.Outcome{}, err
	}
	rejection, err := c.rejectionOf(ctx, p)
	if err != nil {
		return reconciler.Outcome{}, err
	}
	p = p.DeepCopy()
	return reconciler.Outcome{}, c.PatchStatus(ctx, p, func() {
		c.Env.SetCondition(&p.Status.Conditions, shared.Condition(p, gateway.PolicyConditionAccepted, rejection, ""))
	})
}

func (c groupPolicyController) rejectionOf(ctx context.Context, p *v1alpha1.TargetGroupPolicy) (*model.Problem, error) {
	if invalid := model.ValidateGroupPolicy(p); invalid != nil {
		return invalid, nil
	}
	ref := model.GroupPolicyTarget(p)
	if ref.Kind == model.ServiceKind {
		if service, err := reconciler.Find[corev1.Service](ctx, c.Cached, ref.ObjectKey); service == nil {
			return targetNotFound(ref), err
		}
	} else if export, err := c.Cached.FindOwner(ctx, ref); export == nil {
		return targetNotFound(ref), err
	}
	all, err := c.Cached.GroupPolicies(ctx, p.Namespace)
	if oldest := model.GroupPolicyFor(all, ref); oldest != nil && oldest.Name != p.Name {
		return model.Problemf(gateway.PolicyReasonConflicted, "The older policy %s has the same target; merge the two", oldest.Name), err
	}
	return nil, err
}
