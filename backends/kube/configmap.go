package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// HasConfigMap asks the API server whether a ConfigMap exists.
func (c *Cluster) HasConfigMap(ctx context.Context, name client.ObjectKey) (bool, error) {
	err := c.live.Get(ctx, name, &corev1.ConfigMap{})
	return err == nil, client.IgnoreNotFound(err)
}
