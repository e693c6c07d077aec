// Package cluster reads what Nodes and pods say about instances, interfaces and addresses.
// All parts of the ENI controller use it, so that they agree on what is in use.
package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// InstanceIndex is the cache's index of Nodes by [InstanceID].
const InstanceIndex = "instance"

// OS returns the operating system in a Node's labels or in a pod's node selector.
func OS(labels map[string]string) corev1.OSName {
	return corev1.OSName(cmp.Or(labels[corev1.LabelOSStable], labels["beta.kubernetes.io/os"]))
}

// InstanceID returns the ID of a Node's EC2 instance, or "" if the Node has no provider ID yet.
func InstanceID(node *corev1.Node) string {
	return node.Spec.ProviderID[strings.LastIndex(node.Spec.ProviderID, "/")+1:]
}

// Exists is false for nil, and for a Node whose foreground deletion only waits for its CNINode.
func Exists(node *corev1.Node) bool {
	return node != nil && (node.DeletionTimestamp == nil || !slices.Contains(node.Finalizers, metav1.FinalizerDeleteDependents))
}

// Ready reports whether a Node's Ready condition is true.
func Ready(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// NodesOfInstance lists the cached Nodes of an instance, in no order.
// There are several if the instance has registered under a second name.
func NodesOfInstance(ctx context.Context, cache client.Reader, instanceID string) (found []*corev1.Node, err error) {
	if instanceID == "" {
		return nil, nil
	}
	var nodes corev1.NodeList
	err = cache.List(ctx, &nodes, client.MatchingFields{InstanceIndex: instanceID}, client.UnsafeDisableDeepCopy)
	for i := range nodes.Items {
		if Exists(&nodes.Items[i]) {
			found = append(found, &nodes.Items[i])
		}
	}
	return found, err
}

// NodeKey returns a node's key in the work queue.
func NodeKey(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: name}}
}

// SingletonKey is the key of a work queue that has only one key.
func SingletonKey() reconcile.Request { return NodeKey("interfaces") }

// InKubeSystem returns the key of an object in kube-system.
func InKubeSystem(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: name}
}
