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
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/targetgroup/internal/bindings"
	"github.com/towtank/towtank/engine/targetgroup/internal/elb"
	"github.com/towtank/towtank/engine/targetgroup/internal/selection"
)

func (r *bindingReconciler) watches() []engine.Watch {
	endpoints := reconciler.Watch(&corev1.Endpoints{}, r.keysForService)
	if r.opts.EndpointSlices {
		endpoints = reconciler.Watch(&discoveryv1.EndpointSlice{}, func(ctx context.Context, slice client.Object) []reconcile.Request {
			return r.listKeys(ctx, client.InNamespace(slice.GetNamespace()), bindings.ByService.Is(slice.GetLabels()[discoveryv1.LabelServiceName]))
		})
	}
	ofType := func(kind v1beta1.TargetType) handler.MapFunc {
		return func(ctx context.Context, _ client.Object) []reconcile.Request {
			return r.listKeys(ctx, bindings.ByTargetType.Is(string(kind)))
		}
	}
	return []engine.Watch{
		{Object: &binding{}, Handler: &handler.EnqueueRequestForObject{}, Predicates: []predicate.Predicate{predicate.Funcs{UpdateFunc: bindingChanged}}},
		reconciler.Watch(&corev1.Service{}, r.keysForService),
		endpoints,
		reconciler.Watch(&corev1.Pod{}, r.keysForPod, predicate.Funcs{CreateFunc: mayBeTarget, UpdateFunc: podChanged}),
		reconciler.WatchUrgent(&corev1.Pod{}, r.keysForPod, stoppedServing),
		reconciler.Watch(&corev1.Node{}, ofType(v1beta1.TargetTypeInstance), predicate.Funcs{UpdateFunc: nodeChanged}),
		// A node's readiness decides whether its unready pods are targets.
		reconciler.Watch(&corev1.Node{}, ofType(v1beta1.TargetTypeIP), predicate.Funcs{
			CreateFunc: func(event.CreateEvent) bool { return false },
			UpdateFunc: nodeReadinessChanged,
		}),
		r.keptPods.Watch(),
	}
}

func (r *bindingReconciler) keysForService(ctx context.Context, o client.Object) []reconcile.Request {
	return r.listKeys(ctx, client.InNamespace(o.GetNamespace()), bindings.ByService.Is(o.GetName()))
}

func (r *bindingReconciler) keysForPod(ctx context.Context, o client.Object) []reconcile.Request {
	pod := o.(*corev1.Pod)
	keys := r.keysOf(bindings.Selecting(ctx, r.env.Client, pod))
	for _, gate := range bindings.Gates(pod) {
		// A gate ends in its binding's name, unless that is too long and was shortened with a hash.
		name := strings.TrimPrefix(gate, v1beta1.GatePrefix)
		if strings.Contains(name, v1beta1.GateHashSeparator) {
			keys = append(keys, r.listKeys(ctx, client.InNamespace(pod.Namespace), bindings.ByGate.Is(gate))...)
		} else {
			keys = append(keys, reconcile.Request{NamespacedName: types.NamespacedName{Namespace: pod.Namespace, Name: name}})
		}
	}
	return keys
}

func (r *bindingReconciler) listKeys(ctx context.Context, opts ...client.ListOption) []reconcile.Request {
	return r.keysOf(bindings.List(ctx, r.env.Client, opts...))
}

func (r *bindingReconciler) keysOf(list []binding, err error) []reconcile.Request {
	if err != nil {
		r.env.Log.Error(err, "mapping an event to bindings; their timers will cover for it")
	}
	keys := make([]reconcile.Request, len(list))
	for i := range list {
		keys[i].NamespacedName = client.ObjectKeyFromObject(&list[i])
	}
	return keys
}

// bindingChanged ignores an update that changes only the message of a failed Ready condition.
// An error's text can differ at every attempt, and reporting it must not cut its own backoff short.
func bindingChanged(e event.UpdateEvent) bool {
	old, b := e.ObjectOld.(*binding), e.ObjectNew.(*binding)
	before := meta.FindStatusCondition(old.Status.Conditions, v1beta1.ConditionReady)
	after := meta.FindStatusCondition(b.Status.Conditions, v1beta1.ConditionReady)
	reworded := before != nil && after != nil && before.Reason == after.Reason && before.Message != after.Message &&
		slices.Contains([]string{reasonFailedReconcile, reasonFailedCleanup, elb.ReasonRoleNotAssumed}, after.Reason)
	return !reworded || hasCheckpoint(b) || old.UID != b.UID || old.Generation != b.Generation || !slices.Equal(old.Finalizers, b.Finalizers)
}

func mayBeTarget(e event.CreateEvent) bool {
	pod := e.Object.(*corev1.Pod)
	return pod.Status.PodIP != "" || len(bindings.Gates(pod)) > 0
}

// podChanged accepts the changes that an EndpointSlice shows late, or not at all.
func podChanged(e event.UpdateEvent) bool {
	old, pod := e.ObjectOld.(*corev1.Pod), e.ObjectNew.(*corev1.Pod)
	return old.UID != pod.UID || terminating(old) != terminating(pod) || containersReady(old) != containersReady(pod) ||
		slices.ContainsFunc(bindings.Gates(pod), func(gate string) bool {
			before := ptr.Deref(membership.Condition(old, corev1.PodConditionType(gate)), corev1.PodCondition{})
			after := ptr.Deref(membership.Condition(pod, corev1.PodConditionType(gate)), corev1.PodCondition{})
			return before.Status != after.Status || before.Reason != after.Reason || before.Message != after.Message
		})
}

// stoppedServing accepts the changes after which a pod's target is losing requests.
func stoppedServing(old, pod *corev1.Pod) bool {
	return !terminating(old) && (terminating(pod) || containersReady(old) && !containersReady(pod))
}

func terminating(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }
func containersReady(pod *corev1.Pod) bool {
	return membership.ConditionTrue(pod, corev1.ContainersReady)
}

func nodeChanged(e event.UpdateEvent) bool {
	old, node := e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node)
	return nodeReadinessChanged(e) || selection.Excluded(old) != selection.Excluded(node) ||
		old.Spec.ProviderID != node.Spec.ProviderID || !maps.Equal(old.Labels, node.Labels)
}

func nodeReadinessChanged(e event.UpdateEvent) bool {
	return selection.NodeReady(e.ObjectOld.(*corev1.Node)) != selection.NodeReady(e.ObjectNew.(*corev1.Node))
}

// cachedFields lists every field that the controller reads from the cache. Bindings
// are kept whole. The simulator trims its caches too, so its runs test this list.
func cachedFields() []engine.Projection {
	return []engine.Projection{
		membership.PodFields(),
		engine.Keep(&corev1.Pod{}, func(to, from *corev1.Pod) {
			to.Spec.NodeName = from.Spec.NodeName
			to.Status.PodIP = from.Status.PodIP
			reconciler.KeepKey(&to.Annotations, from.Annotations, string(vpcresources.PodENI))
			reconciler.KeepKey(&to.Annotations, from.Annotations, v1beta1.QUICContainersAnnotation)
			_, quic := from.Annotations[v1beta1.QUICContainersAnnotation]
			for c := range selection.Containers(from) {
				if quic || slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.Name != "" }) {
					to.Spec.Containers = append(to.Spec.Containers, corev1.Container{Name: c.Name, Ports: c.Ports, Env: selection.ServerIDVariable(c)})
				}
			}
		}),
		engine.Keep(&corev1.Node{}, func(to, from *corev1.Node) {
			to.Spec.ProviderID = from.Spec.ProviderID
			to.Spec.Taints = from.Spec.Taints
			to.Status.Conditions = from.Status.Conditions
		}),
		engine.Keep(&corev1.Service{}, func(to, from *corev1.Service) {
			to.Spec.Selector = from.Spec.Selector
			to.Spec.Ports = from.Spec.Ports
			to.Spec.IPFamilies = from.Spec.IPFamilies
			to.Spec.PublishNotReadyAddresses = from.Spec.PublishNotReadyAddresses
			to.Spec.ExternalTrafficPolicy = from.Spec.ExternalTrafficPolicy
		}),
		engine.Keep(&discoveryv1.EndpointSlice{}, func(to, from *discoveryv1.EndpointSlice) {
			to.AddressType = from.AddressType
			to.Ports = from.Ports
			to.Endpoints = from.Endpoints
		}),
		engine.Keep(&corev1.Endpoints{}, func(to, from *corev1.Endpoints) { to.Subsets = from.Subsets }),
	}
}
