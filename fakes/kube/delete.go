package kube

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (s *Server) delete(t *table, key types.NamespacedName, opts metav1.DeleteOptions) error {
	current, err := t.get(key)
	if err != nil {
		return err
	}
	if p := opts.Preconditions; p != nil {
		if ptr.Deref(p.UID, current.GetUID()) != current.GetUID() ||
			ptr.Deref(p.ResourceVersion, current.GetResourceVersion()) != current.GetResourceVersion() {
			return t.conflict(current, "precondition failed: the object has been modified or replaced")
		}
	}
	propagation := ptr.Deref(opts.PropagationPolicy, metav1.DeletePropagationBackground)
	switch {
	case propagation == metav1.DeletePropagationForeground:
		return notModelled("foreground deletion")
	case len(opts.DryRun) > 0:
		return nil
	case propagation == metav1.DeletePropagationOrphan:
		s.collector.orphan(current.GetUID())
	}

	grace := gracePeriod(current, opts)
	if grace == 0 && !held(current) {
		s.commit(t, current, nil)
		return nil
	}
	next, requested := clone(t.visible(current)), s.timestamp().Time
	if deadline := current.GetDeletionTimestamp(); deadline != nil {
		// A second request can only shorten the grace period.
		first := *current.GetDeletionGracePeriodSeconds()
		if grace >= first {
			return nil
		}
		requested = deadline.Add(-time.Duration(first) * time.Second)
	} else if t.HasGeneration {
		next.SetGeneration(current.GetGeneration() + 1)
	}
	next.SetDeletionTimestamp(new(metav1.NewTime(requested.Add(time.Duration(grace) * time.Second))))
	next.SetDeletionGracePeriodSeconds(&grace)
	if namespace, ok := next.(*corev1.Namespace); ok {
		namespace.Status.Phase = corev1.NamespaceTerminating
	}
	s.commit(t, current, next)
	return nil
}

// gracePeriod is 0 for everything but a pod that may be running.
func gracePeriod(object client.Object, opts metav1.DeleteOptions) int64 {
	pod, ok := object.(*corev1.Pod)
	if !ok || pod.Spec.NodeName == "" || finished(pod) {
		return 0
	}
	return ptr.Deref(opts.GracePeriodSeconds, *pod.Spec.TerminationGracePeriodSeconds)
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// held reports whether a finalizer keeps the object from being removed.
func held(object client.Object) bool {
	namespace, ok := object.(*corev1.Namespace)
	return len(object.GetFinalizers()) > 0 || ok && len(namespace.Spec.Finalizers) > 0
}

// removeIfNoFinalizers ends a deletion that only waited for finalizers.
func (s *Server) removeIfNoFinalizers(t *table, object client.Object) {
	if object.GetDeletionTimestamp() != nil && *object.GetDeletionGracePeriodSeconds() == 0 && !held(object) {
		s.commit(t, object, nil)
	}
}
