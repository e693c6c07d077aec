package targetgroup

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/engine/internal/initialsync"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// inTurns returns the reconciler with the bindings' first passes paced.
func (r *bindingReconciler) inTurns() reconcile.Reconciler {
	return initialsync.Wrap(r.env, initialsync.Config{
		Controller: Name, Workers: r.opts.Workers, Read: elbv2.DescribeTargetHealth,
		Source: membership.Source{Reader: r.env.Client, Cached: true, Legacy: !r.opts.EndpointSlices}, PodsCached: true,
		Keys: func(ctx context.Context) []reconcile.Request {
			return triggers{r.env}.keys(listBindings(ctx, r.env.Client))
		},
		Describe: r.describeSet,
	}, r)
}

func (r *bindingReconciler) describeSet(ctx context.Context, key reconcile.Request) (initialsync.Set, bool) {
	b, _ := reconciler.Find[binding](ctx, r.env.Client, key.NamespacedName) // The pass reports an error.
	if b == nil || b.DeletionTimestamp != nil {
		return initialsync.Set{}, false
	}
	name := client.ObjectKey{Namespace: b.Namespace, Name: b.Spec.ServiceRef.Name}
	service, _ := reconciler.Find[corev1.Service](ctx, r.env.Client, name)
	ready := meta.FindStatusCondition(b.Status.Conditions, v1beta1.ConditionReady)
	lostService := service == nil && (ready == nil || ready.Reason != reasonBackendNotFound)
	edited := ptr.Deref(b.Status.ObservedGeneration, b.Generation) != b.Generation
	set := initialsync.Set{
		UID: b.UID, Account: r.directory.roles.account(roleOf(&b.Spec)),
		New: !controllerutil.ContainsFinalizer(b, v1beta1.Finalizer), Outdated: lostService || edited,
	}
	if targetType(b) != v1beta1.TargetTypeInstance {
		set.Service = name
	}
	return set, true
}
