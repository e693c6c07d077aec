package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ID returns the cluster's unique id: the uid that GKE's controllers
// keep in a ConfigMap, or else the UID of the API server's Service. A ConfigMap
// that cannot be read is not taken for absent, as under another id no existing NEG would count as this cluster's.
func (c *Cluster) ID(ctx context.Context) (string, error) {
	var record corev1.ConfigMap
	if err := c.live.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "ingress-uid"}, &record); client.IgnoreNotFound(err) != nil {
		return "", fmt.Errorf("reading the ConfigMap kube-system/ingress-uid: %w", err)
	}
	if id := record.Data["uid"]; id != "" {
		return id, nil
	}
	var server corev1.Service
	if err := c.live.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: "kubernetes"}, &server); err != nil {
		return "", fmt.Errorf("reading the Service default/kubernetes: %w", err)
	}
	return string(server.UID), nil
}
