package eni

import (
	"context"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	eniconfig "github.com/towtank/towtank/engine/api/eniconfig/v1alpha1"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/api/vpcresources/v1beta1"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// byNode is the same field in the cache and in the API server. The cache files
// only the pods that concern us under it.
const byNode = "spec.nodeName"

// urgent is the priority of a node on which a pod waits.
const urgent = 10

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

func watches(env engine.Env) []engine.Watch {
	return []engine.Watch{
		{Object: &corev1.Pod{}, Handler: handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { wakeNodeOf(e.Object, q) },
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { wakeNodeOf(e.Object, q) },
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
				if podChanged(e.ObjectOld.(*corev1.Pod), e.ObjectNew.(*corev1.Pod)) {
					wakeNodeOf(e.ObjectOld, q)
					wakeNodeOf(e.ObjectNew, q)
				}
			},
		}},
		{Object: &corev1.Node{}, Handler: handler.EnqueueRequestsFromMapFunc(withTwins(env)), Predicates: []predicate.Predicate{predicate.Funcs{UpdateFunc: nodeChanged}}},
		{Object: &cniNode{}, Handler: &handler.EnqueueRequestForObject{}},
	}
}

// policyWatches wake no node, as an edit affects only new pods.
func policyWatches() []engine.Watch {
	return []engine.Watch{{Object: &v1beta1.SecurityGroupPolicy{}, Handler: &handler.EnqueueRequestForObject{}}}
}

func configWatches() []engine.Watch {
	wake := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{only()} })
	return []engine.Watch{
		{Object: &corev1.ConfigMap{}, Name: vpc.ConfigMap, Handler: wake},
		{Object: &appsv1.Deployment{}, Name: vpc.LegacyDeployment, Handler: wake, Predicates: []predicate.Predicate{predicate.GenerationChangedPredicate{}}},
		{Object: &eniconfig.ENIConfig{}, Handler: wake},
	}
}

func indexes() []engine.Index {
	return []engine.Index{
		engine.IndexOf(&corev1.Pod{}, byNode, func(pod *corev1.Pod) []string {
			if !concerns(pod) {
				return nil
			}
			return []string{pod.Spec.NodeName}
		}),
		engine.IndexOf(&corev1.Node{}, byInstance, func(node *corev1.Node) []string { return []string{instanceOf(node)} }),
	}
}

func withTwins(env engine.Env) handler.MapFunc {
	return func(ctx context.Context, node client.Object) []reconcile.Request {
		keys := []reconcile.Request{keyOf(node.GetName())}
		twins, err := nodesOn(ctx, env.Client, instanceOf(node.(*corev1.Node)))
		if err != nil {
			env.Log.Error(err, "cannot wake the nodes of one instance", "node", node.GetName())
		}
		for _, twin := range twins {
			keys = append(keys, keyOf(twin.Name))
		}
		return keys
	}
}

func wakeNodeOf(object client.Object, q queue) {
	pod := object.(*corev1.Pod)
	if !concerns(pod) {
		return
	}
	if ranked, ranks := q.(priorityqueue.PriorityQueue[reconcile.Request]); ranks && (waits(pod, vpc.PodENI) || waits(pod, vpc.WindowsAddress)) {
		ranked.AddWithOpts(priorityqueue.AddOpts{Priority: new(urgent)}, keyOf(pod.Spec.NodeName))
	} else {
		q.Add(keyOf(pod.Spec.NodeName))
	}
}

func podChanged(old, pod *corev1.Pod) bool {
	return old.UID != pod.UID || old.Spec.NodeName != pod.Spec.NodeName || reconciler.Finished(old) != reconciler.Finished(pod) ||
		!old.DeletionTimestamp.Equal(pod.DeletionTimestamp) || !maps.Equal(old.Annotations, pod.Annotations)
}

func nodeChanged(e event.UpdateEvent) bool {
	old, node := e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node)
	return old.UID != node.UID || old.Spec.ProviderID != node.Spec.ProviderID || present(old) != present(node) || ready(old) != ready(node) ||
		!maps.Equal(old.Labels, node.Labels) || !maps.Equal(old.Annotations, node.Annotations) ||
		!equality.Semantic.DeepEqual(old.Status.Capacity, node.Status.Capacity)
}
