package lattice

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
)

// leftovers takes upstream's finalizers off Services and ServiceImports that are being
// deleted. They stand for nothing in the cloud. A key is the name of either.
type leftovers struct{ *shared }

func isLeftOver(o client.Object) bool {
	return o.GetDeletionTimestamp() != nil && (controllerutil.ContainsFinalizer(o, appnet.ServiceFinalizer) || controllerutil.ContainsFinalizer(o, appnet.ImportFinalizer))
}

func (r leftovers) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	release := func(object client.Object, finalizer string) error {
		if err := r.cached.Get(ctx, req.NamespacedName, object); err != nil || !isLeftOver(object) {
			return client.IgnoreNotFound(err)
		}
		return r.hold(ctx, object, finalizer, false)
	}
	err := release(&corev1.Service{}, appnet.ServiceFinalizer)
	if err == nil && r.cached.imports {
		err = release(&v1alpha1.ServiceImport{}, appnet.ImportFinalizer)
	}
	return ending(reconcile.Result{}, err)
}
