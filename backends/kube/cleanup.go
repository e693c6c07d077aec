package kube

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

// HasConfigMap asks the API server whether a ConfigMap exists.
func (c *Cluster) HasConfigMap(ctx context.Context, name client.ObjectKey) (bool, error) {
	err := c.live.Get(ctx, name, &corev1.ConfigMap{})
	return err == nil, client.IgnoreNotFound(err)
}

// BindingsBeingDeleted returns the TargetGroupBindings of a namespace, or of all namespaces, that wait for the controller's clean-up.
func (c *Cluster) BindingsBeingDeleted(ctx context.Context, namespace string) (names []client.ObjectKey, err error) {
	var bindings v1beta1.TargetGroupBindingList
	err = c.live.List(ctx, &bindings, client.InNamespace(namespace))
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) { // There is no CRD.
		return nil, nil
	}
	for _, b := range bindings.Items {
		if b.DeletionTimestamp != nil && slices.Contains(b.Finalizers, v1beta1.Finalizer) {
			names = append(names, client.ObjectKeyFromObject(&b))
		}
	}
	return names, err
}
