package eni

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// keeps lists every field that the node manager reads from the cache. Custom
// resources are kept whole.
func keeps() []engine.Projection {
	return []engine.Projection{
		engine.Keep(&corev1.Pod{}, func(to, from *corev1.Pod) {
			to.Spec.NodeName, to.Status.Phase = from.Spec.NodeName, from.Status.Phase
			for _, name := range []corev1.ResourceName{vpc.PodENI, vpc.WindowsAddress} {
				reconciler.KeepKey(&to.Annotations, from.Annotations, string(name))
				if n := vpc.Requested(from, name); n > 0 {
					requests := corev1.ResourceList{name: *resource.NewQuantity(int64(n), resource.DecimalSI)}
					to.Spec.Containers = append(to.Spec.Containers, corev1.Container{Resources: corev1.ResourceRequirements{Requests: requests}})
				}
			}
		}),
		engine.Keep(&corev1.Node{}, func(to, from *corev1.Node) {
			to.Spec.ProviderID, to.Finalizers = from.Spec.ProviderID, from.Finalizers
			to.Status.Conditions = from.Status.Conditions
			reconciler.KeepKey(&to.Annotations, from.Annotations, vpc.SavedSpecAnnotation)
			for _, instance := range formerInstances(from) {
				reconciler.KeepKey(&to.Annotations, from.Annotations, vpc.FormerInstancePrefix+instance)
			}
			reconciler.KeepKey(&to.Status.Capacity, from.Status.Capacity, vpc.PodENI)
			reconciler.KeepKey(&to.Status.Capacity, from.Status.Capacity, vpc.WindowsAddress)
		}),
	}
}

// missedPodKeeps adds to the node manager's, which has a pod's phase and requests.
func missedPodKeeps() []engine.Projection {
	return []engine.Projection{engine.Keep(&corev1.Pod{}, func(to, from *corev1.Pod) {
		to.Spec.HostNetwork, to.Spec.ServiceAccountName = from.Spec.HostNetwork, from.Spec.ServiceAccountName
		reconciler.KeepKey(&to.Annotations, from.Annotations, vpc.FargateGroupsAnnotation)
		if onWindows(from) {
			to.Spec.NodeSelector = from.Spec.NodeSelector
		}
	})}
}

func configKeeps() []engine.Projection {
	return append(reconciler.KeepNothing(), engine.Keep(&corev1.ConfigMap{}, func(to, from *corev1.ConfigMap) { to.Data = from.Data }))
}

func orphanKeeps() []engine.Projection {
	return append(configKeeps(), engine.Keep(&corev1.Node{}, func(to, from *corev1.Node) {
		to.Spec.ProviderID, to.Finalizers = from.Spec.ProviderID, from.Finalizers
	}))
}
