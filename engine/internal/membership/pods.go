package membership

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A PodRef names one pod. The zero value names none.
type PodRef struct {
	types.NamespacedName
	UID types.UID
}

func refOf(pod *corev1.Pod) PodRef {
	if pod == nil {
		return PodRef{}
	}
	return PodRef{client.ObjectKeyFromObject(pod), pod.UID}
}

// PodFields is what [Pods] reads of a cached pod.
func PodFields() engine.Projection {
	return engine.Keep(&corev1.Pod{}, func(to, from *corev1.Pod) {
		to.Spec.HostNetwork = from.Spec.HostNetwork
		to.Spec.ReadinessGates = from.Spec.ReadinessGates
		to.Status.Phase = from.Status.Phase
		to.Status.PodIPs = from.Status.PodIPs
		to.Status.Conditions = from.Status.Conditions
	})
}

// Pods is the [Workload] of a set whose members (targets) are pods' addresses. It is for one sync.
type Pods struct {
	// Source must read from the cache.
	Source
	Service *corev1.Service
	// Published is the Service's endpoints, as the reconcile has read them.
	Published []Endpoint
	// TrustNodeState counts a pod as ended once Kubernetes has given up on its node.
	TrustNodeState bool

	// namespacePods caches the pods of the Service's namespace.
	namespacePods *corev1.PodList
	// unreadyForNode is set once a pod of the Service has been found to be unready only because its node is not ready.
	unreadyForNode bool
}

// StateOf implements [Workload].
func (w *Pods) StateOf(ctx context.Context, m Member, ref *PodRef) (ServingState, error) {
	published := func(test func(Endpoint) bool) bool {
		return slices.ContainsFunc(w.Published, func(e Endpoint) bool { return e.ID == m.ID && test(e) })
	}
	if published(func(e Endpoint) bool { return e.Terminating }) {
		return Ended, nil
	}
	pod, err := w.podAt(ctx, m.ID, *ref)
	if pod == nil {
		manual := w.Podless && len(w.Service.Spec.Selector) == 0 && !published(func(e Endpoint) bool { return !e.Ready })
		if *ref == (PodRef{}) && (manual || w.onHostNetwork(m.ID)) {
			return Unverified, err
		}
		return Ended, err
	}
	*ref = refOf(pod)
	if !Serving(pod) || w.TrustNodeState && unreadyForNode(pod) {
		return Ended, nil
	}
	if !reconciler.Selects(w.Service, pod) {
		return StillServing, nil
	}
	w.unreadyForNode = w.unreadyForNode || unreadyForNode(pod)
	// A pod and its endpoint do not change at the same moment.
	disagree := ConditionTrue(pod, corev1.PodReady) && published(func(e Endpoint) bool { return !e.Ready })
	if unreadyForNode(pod) || disagree {
		return NodeNotReady, nil
	}
	return StillServing, nil
}

// podAt returns the pod that a member was wanted for or, if that is not known, the pod that has its address. The result may be nil.
func (w *Pods) podAt(ctx context.Context, address string, ref PodRef) (*corev1.Pod, error) {
	if ref != (PodRef{}) {
		pod, err := reconciler.Find[corev1.Pod](ctx, w.Reader, ref.NamespacedName)
		if pod == nil || pod.UID != ref.UID || !hasAddress(pod, address) {
			return nil, err
		}
		return pod, nil
	}
	pods, err := w.listNamespace(ctx)
	for i := range pods {
		// Pods on the host network share an address, so it identifies only one that the Service selects.
		pod := &pods[i]
		if hasAddress(pod, address) && !terminating(pod) && (!pod.Spec.HostNetwork || reconciler.Selects(w.Service, pod)) {
			return pod, nil
		}
	}
	return nil, err
}

// onHostNetwork reports whether a listed pod serves at an address that it shares with its node.
func (w *Pods) onHostNetwork(address string) bool {
	return w.namespacePods != nil && slices.ContainsFunc(w.namespacePods.Items, func(pod corev1.Pod) bool {
		return pod.Spec.HostNetwork && hasAddress(&pod, address) && Serving(&pod)
	})
}

func (w *Pods) listNamespace(ctx context.Context) ([]corev1.Pod, error) {
	if w.namespacePods == nil {
		var pods corev1.PodList
		if err := w.Reader.List(ctx, &pods, client.InNamespace(w.Service.Namespace), client.UnsafeDisableDeepCopy); err != nil {
			return nil, fmt.Errorf("listing pods: %w", err)
		}
		w.namespacePods = &pods
	}
	return w.namespacePods.Items, nil
}

// Awaited implements [Workload]. Any pod that the Service selects may yet be wanted, and one that is
// terminating may be making way for its successor, as in a StatefulSet.
func (w *Pods) Awaited(ctx context.Context) (Cause, error) {
	switch {
	case w.unreadyForNode:
		return NodeState, nil
	case len(w.Service.Spec.Selector) == 0:
		return w.awaitedWithoutSelector(ctx)
	}
	pods, err := Selected(ctx, w.Reader, w.Service)
	switch {
	case len(pods) == 0:
		return NoPodYet, err
	case len(w.Published) == 0 && slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return Serving(&pod) }):
		return SlicesMissing, nil
	default:
		return NotYetHealthy, nil
	}
}

// awaitedWithoutSelector is Awaited for a Service without a selector. A replacement is expected if the Service
// has no EndpointSlice at all, but not if its owner has published an empty one.
func (w *Pods) awaitedWithoutSelector(ctx context.Context) (Cause, error) {
	if slices.ContainsFunc(w.Published, func(e Endpoint) bool { return !e.Terminating }) {
		return NotYetHealthy, nil
	}
	if w.Legacy {
		return "", nil
	}
	published, err := w.listSlices(ctx, client.ObjectKeyFromObject(w.Service))
	if err != nil || len(published) > 0 {
		return "", err
	}
	return SlicesMissing, nil
}

// Selected returns the pods that a Service selects, except those that have finished. They are only to be read.
func Selected(ctx context.Context, cache client.Reader, service *corev1.Service) ([]corev1.Pod, error) {
	var pods corev1.PodList
	if err := cache.List(ctx, &pods, client.InNamespace(service.Namespace), client.MatchingLabels(service.Spec.Selector), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the pods of Service %s: %w", client.ObjectKeyFromObject(service), err)
	}
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return reconciler.Finished(&pod) && pod.DeletionTimestamp == nil }), nil
}

// Serving reports whether a pod's kubelet last found it able to answer requests.
func Serving(pod *corev1.Pod) bool {
	return !terminating(pod) && ConditionTrue(pod, corev1.ContainersReady)
}

// MayServe reports whether a wanted member is likely to answer requests, for when no health check can tell.
func (w Wanted) MayServe() bool { return w.Pod == nil || Serving(w.Pod) }

func terminating(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil || reconciler.Finished(pod)
}

func hasAddress(pod *corev1.Pod, address string) bool {
	return slices.Contains(pod.Status.PodIPs, corev1.PodIP{IP: address})
}

// unreadyForNode recognises what Kubernetes does to the pods of a node that is not ready: it
// turns Ready off, and leaves alone all the conditions from which the kubelet works that out.
func unreadyForNode(pod *corev1.Pod) bool {
	return !ConditionTrue(pod, corev1.PodReady) && ConditionTrue(pod, corev1.ContainersReady) &&
		!slices.ContainsFunc(pod.Spec.ReadinessGates, func(g corev1.PodReadinessGate) bool { return !ConditionTrue(pod, g.ConditionType) })
}
