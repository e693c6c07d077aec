package targetgroup

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// keeps lists every field that the controller reads from the cache. Bindings
// are kept whole. The simulator trims its caches too, so its runs test this list.
func keeps() []engine.Projection {
	return []engine.Projection{
		membership.PodFields(),
		engine.Keep(&corev1.Pod{}, func(to, from *corev1.Pod) {
			to.Spec.NodeName, to.Spec.ReadinessGates = from.Spec.NodeName, from.Spec.ReadinessGates
			to.Status.Phase, to.Status.PodIP, to.Status.Conditions = from.Status.Phase, from.Status.PodIP, from.Status.Conditions
			reconciler.KeepKey(&to.Annotations, from.Annotations, string(vpcresources.PodENI))
			reconciler.KeepKey(&to.Annotations, from.Annotations, v1beta1.QUICContainersAnnotation)
			_, quic := from.Annotations[v1beta1.QUICContainersAnnotation]
			for c := range containersOf(from) {
				if quic || slices.ContainsFunc(c.Ports, isNamed) {
					to.Spec.Containers = append(to.Spec.Containers, corev1.Container{Name: c.Name, Ports: c.Ports, Env: serverIDVariable(c)})
				}
			}
		}),
		engine.Keep(&corev1.Node{}, func(to, from *corev1.Node) {
			to.Spec.ProviderID, to.Spec.Taints, to.Status.Conditions = from.Spec.ProviderID, from.Spec.Taints, from.Status.Conditions
		}),
		engine.Keep(&corev1.Service{}, func(to, from *corev1.Service) {
			to.Spec.Selector, to.Spec.Ports, to.Spec.IPFamilies = from.Spec.Selector, from.Spec.Ports, from.Spec.IPFamilies
			to.Spec.PublishNotReadyAddresses, to.Spec.ExternalTrafficPolicy = from.Spec.PublishNotReadyAddresses, from.Spec.ExternalTrafficPolicy
		}),
		engine.Keep(&discoveryv1.EndpointSlice{}, func(to, from *discoveryv1.EndpointSlice) {
			to.AddressType, to.Ports, to.Endpoints = from.AddressType, from.Ports, from.Endpoints
		}),
		engine.Keep(&corev1.Endpoints{}, func(to, from *corev1.Endpoints) { to.Subsets = from.Subsets }),
	}
}
