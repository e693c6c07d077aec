package eni

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	"github.com/towtank/towtank/engine/eni/internal/cluster"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// podWaitingPriority is the queue priority of a node on which a pod waits.
const podWaitingPriority = 10

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

func watches(env engine.Env) []engine.Watch {
	return []engine.Watch{
		{Object: &corev1.Pod{}, Handler: handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { enqueueNodeOf(e.Object, q) },
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { enqueueNodeOf(e.Object, q) },
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
				if podChanged(e.ObjectOld.(*corev1.Pod), e.ObjectNew.(*corev1.Pod)) {
					enqueueNodeOf(e.ObjectOld, q)
					enqueueNodeOf(e.ObjectNew, q)
				}
			},
		}},
		reconciler.Watch(&corev1.Node{}, nodeAndDuplicates(env), reconciler.OnUpdate(nodeChanged)),
		reconciler.Watch(&v1alpha1.CNINode{}, reconciler.OwnKey),
	}
}

// nodeAndDuplicates maps a Node to the keys of all Nodes of its instance.
func nodeAndDuplicates(env engine.Env) handler.MapFunc {
	return func(ctx context.Context, node client.Object) []reconcile.Request {
		keys := reconciler.OwnKey(ctx, node)
		duplicates, err := cluster.NodesOfInstance(ctx, env.Client, cluster.InstanceID(node.(*corev1.Node)))
		if err != nil {
			env.Log.Error(err, "cannot requeue the nodes of one instance", "node", node.GetName())
		}
		for _, duplicate := range duplicates {
			keys = append(keys, cluster.NodeKey(duplicate.Name))
		}
		return keys
	}
}

func enqueueNodeOf(object client.Object, q queue) {
	pod := object.(*corev1.Pod)
	if !cluster.UsesVPCResources(pod) {
		return
	}
	key := cluster.NodeKey(pod.Spec.NodeName)
	prioritized, ok := q.(priorityqueue.PriorityQueue[reconcile.Request])
	if ok && (cluster.WaitsFor(pod, vpc.PodENI) || cluster.WaitsFor(pod, vpc.WindowsAddress)) {
		prioritized.AddWithOpts(priorityqueue.AddOpts{Priority: new(podWaitingPriority)}, key)
	} else {
		q.Add(key)
	}
}

func podChanged(old, pod *corev1.Pod) bool {
	return old.UID != pod.UID || old.Spec.NodeName != pod.Spec.NodeName || reconciler.Finished(old) != reconciler.Finished(pod) ||
		!old.DeletionTimestamp.Equal(pod.DeletionTimestamp) || !maps.Equal(old.Annotations, pod.Annotations)
}

func nodeChanged(before, after client.Object) bool {
	old, node := before.(*corev1.Node), after.(*corev1.Node)
	return old.Spec.ProviderID != node.Spec.ProviderID || cluster.Exists(old) != cluster.Exists(node) || cluster.Ready(old) != cluster.Ready(node) ||
		!maps.Equal(old.Labels, node.Labels) || !maps.Equal(old.Annotations, node.Annotations) ||
		!equality.Semantic.DeepEqual(old.Status.Capacity, node.Status.Capacity)
}

func indexes() []engine.Index {
	return []engine.Index{
		engine.IndexOf(&corev1.Pod{}, cluster.NodeNameIndex, func(pod *corev1.Pod) []string {
			if !cluster.UsesVPCResources(pod) {
				return nil
			}
			return []string{pod.Spec.NodeName}
		}),
		engine.IndexOf(&corev1.Node{}, cluster.InstanceIndex, func(node *corev1.Node) []string { return []string{cluster.InstanceID(node)} }),
	}
}

// cachedFields lists every field that the node reconciler reads from the cache. Custom resources are cached whole.
func cachedFields() []engine.Projection {
	return []engine.Projection{
		engine.Keep(&corev1.Pod{}, func(to, from *corev1.Pod) {
			to.Spec.NodeName = from.Spec.NodeName
			to.Status.Phase = from.Status.Phase
			for _, name := range []corev1.ResourceName{vpc.PodENI, vpc.WindowsAddress} {
				reconciler.KeepKey(&to.Annotations, from.Annotations, string(name))
				if n := vpc.Requested(from, name); n > 0 {
					requests := corev1.ResourceList{name: *resource.NewQuantity(int64(n), resource.DecimalSI)}
					to.Spec.Containers = append(to.Spec.Containers, corev1.Container{Resources: corev1.ResourceRequirements{Requests: requests}})
				}
			}
		}),
		engine.Keep(&corev1.Node{}, func(to, from *corev1.Node) {
			to.Finalizers = from.Finalizers
			to.Spec.ProviderID = from.Spec.ProviderID
			to.Status.Conditions = from.Status.Conditions
			reconciler.KeepKey(&to.Annotations, from.Annotations, vpc.SavedSpecAnnotation)
			for _, id := range formerInstances(from) {
				reconciler.KeepKey(&to.Annotations, from.Annotations, vpc.FormerInstancePrefix+id)
			}
			reconciler.KeepKey(&to.Status.Capacity, from.Status.Capacity, vpc.PodENI)
			reconciler.KeepKey(&to.Status.Capacity, from.Status.Capacity, vpc.WindowsAddress)
		}),
	}
}
