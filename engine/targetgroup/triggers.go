package targetgroup

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// triggers maps changes in the cluster to the bindings that they concern.
type triggers struct{ env engine.Env }

func (t triggers) watches(opts Options) []engine.Watch {
	endpoints := reconciler.Watch(&corev1.Endpoints{}, t.forService)
	if opts.EndpointSlices {
		endpoints = reconciler.Watch(&discoveryv1.EndpointSlice{}, t.forSlice)
	}
	return []engine.Watch{
		{Object: &binding{}, Handler: &handler.EnqueueRequestForObject{}, Predicates: []predicate.Predicate{predicate.Funcs{UpdateFunc: bindingChanged}}},
		reconciler.Watch(&corev1.Service{}, t.forService),
		endpoints,
		reconciler.Watch(&corev1.Pod{}, t.forPod, podMatters()),
		reconciler.WatchUrgent(&corev1.Pod{}, t.forPod, podLeaves),
		reconciler.Watch(&corev1.Node{}, t.ofType(v1beta1.TargetTypeInstance), predicate.Funcs{UpdateFunc: nodeChanged}),
		// A node's readiness decides whether its unready pods count.
		reconciler.Watch(&corev1.Node{}, t.ofType(v1beta1.TargetTypeIP), predicate.Funcs{
			CreateFunc: func(event.CreateEvent) bool { return false },
			UpdateFunc: nodeReadinessChanged,
		}),
	}
}

func (t triggers) forService(ctx context.Context, o client.Object) []reconcile.Request {
	return t.keys(listBindings(ctx, t.env.Client, client.InNamespace(o.GetNamespace()), indexed(byService, o.GetName())))
}

func (t triggers) forSlice(ctx context.Context, o client.Object) []reconcile.Request {
	service := o.GetLabels()[discoveryv1.LabelServiceName]
	return t.keys(listBindings(ctx, t.env.Client, client.InNamespace(o.GetNamespace()), indexed(byService, service)))
}

func (t triggers) forPod(ctx context.Context, o client.Object) []reconcile.Request {
	pod := o.(*corev1.Pod)
	keys := t.keys(bindingsSelecting(ctx, t.env.Client, pod))
	for _, name := range gateNames(pod) {
		if strings.Contains(name, v1beta1.GateHashSeparator) {
			keys = append(keys, t.keys(listBindings(ctx, t.env.Client, client.InNamespace(pod.Namespace), indexed(byOwnGate, name)))...)
		} else {
			keys = append(keys, reconcile.Request{NamespacedName: types.NamespacedName{Namespace: pod.Namespace, Name: name}})
		}
	}
	return keys
}

func (t triggers) ofType(kind v1beta1.TargetType) handler.MapFunc {
	return func(ctx context.Context, _ client.Object) []reconcile.Request {
		return t.keys(listBindings(ctx, t.env.Client, indexed(byTargetType, string(kind))))
	}
}

func (t triggers) keys(bindings []binding, err error) []reconcile.Request {
	if err != nil {
		t.env.Log.Error(err, "mapping an event to bindings; their timers will cover for it")
	}
	keys := make([]reconcile.Request, len(bindings))
	for i := range bindings {
		keys[i].NamespacedName = client.ObjectKeyFromObject(&bindings[i])
	}
	return keys
}

// gateNames returns the [gateName] of each binding whose gate the pod has.
func gateNames(pod *corev1.Pod) []string {
	var names []string
	for _, gate := range pod.Spec.ReadinessGates {
		if name, ours := strings.CutPrefix(string(gate.ConditionType), v1beta1.GatePrefix); ours {
			names = append(names, name)
		}
	}
	return names
}

// bindingChanged ignores a failure that is only reworded. An error's text can
// differ at every try, and reporting it must not cut its own backoff short.
func bindingChanged(e event.UpdateEvent) bool {
	old, b := e.ObjectOld.(*binding), e.ObjectNew.(*binding)
	before := meta.FindStatusCondition(old.Status.Conditions, v1beta1.ConditionReady)
	after := meta.FindStatusCondition(b.Status.Conditions, v1beta1.ConditionReady)
	reworded := before != nil && after != nil && before.Reason == after.Reason && before.Message != after.Message &&
		slices.Contains([]string{reasonFailedReconcile, reasonFailedCleanup, reasonRoleNotAssumed}, after.Reason)
	return !reworded || hasCheckpoint(b) || old.UID != b.UID || old.Generation != b.Generation || !slices.Equal(old.Finalizers, b.Finalizers)
}

// podMatters passes the changes that a slice shows late, or not at all.
func podMatters() predicate.Predicate {
	return predicate.Funcs{
		CreateFunc: func(e event.CreateEvent) bool {
			pod := e.Object.(*corev1.Pod)
			return pod.Status.PodIP != "" || len(gateNames(pod)) > 0
		},
		UpdateFunc: func(e event.UpdateEvent) bool {
			old, pod := e.ObjectOld.(*corev1.Pod), e.ObjectNew.(*corev1.Pod)
			return old.UID != pod.UID || terminating(old) != terminating(pod) || containersReady(old) != containersReady(pod) ||
				slices.ContainsFunc(gateNames(pod), func(name string) bool {
					gate := corev1.PodConditionType(v1beta1.GatePrefix + name)
					return !sameVerdict(membership.Condition(old, gate), membership.Condition(pod, gate))
				})
		},
	}
}

// podLeaves passes the changes after which a pod's target is losing requests.
func podLeaves(old, pod *corev1.Pod) bool {
	return !terminating(old) && (terminating(pod) || containersReady(old) && !containersReady(pod))
}

func sameVerdict(a, b *corev1.PodCondition) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Status == b.Status && a.Reason == b.Reason && a.Message == b.Message
}

func nodeChanged(e event.UpdateEvent) bool {
	old, node := e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node)
	return nodeReadinessChanged(e) || excluded(old) != excluded(node) ||
		old.Spec.ProviderID != node.Spec.ProviderID || !maps.Equal(old.Labels, node.Labels)
}

func nodeReadinessChanged(e event.UpdateEvent) bool {
	return readiness(e.ObjectOld.(*corev1.Node)) != readiness(e.ObjectNew.(*corev1.Node))
}
