package workload

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/internal/equal"
)

const (
	// maxLegacyEndpoints is where an Endpoints object is cut off.
	maxLegacyEndpoints = 1000
	legacyManagerLabel = "endpoints.kubernetes.io/managed-by"
	legacyController   = "endpoint-controller"
)

// endpoints publishes each Service's pods as EndpointSlices and as Endpoints.
type endpoints struct{ *workQueue }

// outputChanged repairs what others do to a Service's slices or Endpoints.
func (e *endpoints) outputChanged(service key) {
	if s := e.cache.services.byKey[service]; s != nil && (!e.busy(service) || len(s.Spec.Selector) == 0) {
		e.enqueue(service)
	}
}

// A subset is the backends of a Service that have the same port numbers.
type subset struct {
	ports    []corev1.EndpointPort
	backends []backend
}

type backend struct {
	addresses                   []string
	ready, serving, terminating bool
	node, hostname              string
	ref                         *corev1.ObjectReference
}

func (b backend) address(family corev1.IPFamily) string {
	for _, address := range b.addresses {
		if strings.Contains(address, ":") == (family == corev1.IPv6Protocol) {
			return address
		}
	}
	return ""
}

func (e *endpoints) sync(ctx context.Context, k key) error {
	service := e.cache.services.byKey[k]
	legacy := e.cache.endpoints.byKey[k]
	switch {
	case service == nil && legacy != nil:
		return ignoreGone(e.clientset().CoreV1().Endpoints(k.Namespace).Delete(ctx, k.Name, sameUID(legacy)))
	case service == nil || service.Spec.Type == corev1.ServiceTypeExternalName:
		return nil
	case len(service.Spec.Selector) == 0:
		return e.syncSlices(ctx, service, mirroringController, mirror(legacy))
	}
	subsets := e.selected(service)
	return cmp.Or(e.syncSlices(ctx, service, sliceController, subsets), e.syncLegacy(ctx, service, subsets))
}

func (e *endpoints) selected(service *corev1.Service) []subset {
	var subsets []subset
	for _, pod := range e.cache.podsLabelled(service.Namespace, service.Spec.Selector) {
		if pod.Status.PodIP == "" || terminal(pod) {
			continue
		}
		b := backend{
			serving: isReady(pod), terminating: pod.DeletionTimestamp != nil, node: pod.Spec.NodeName,
			ref: &corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		}
		b.ready = service.Spec.PublishNotReadyAddresses || b.serving && !b.terminating
		if pod.Spec.Subdomain == service.Name {
			b.hostname = pod.Spec.Hostname
		}
		for _, ip := range pod.Status.PodIPs {
			b.addresses = append(b.addresses, ip.IP)
		}
		ports := resolvePorts(service, pod)
		i := slices.IndexFunc(subsets, func(s subset) bool { return slices.Equal(s.ports, ports) })
		if i < 0 {
			i = len(subsets)
			subsets = append(subsets, subset{ports: ports})
		}
		subsets[i].backends = append(subsets[i].backends, b)
	}
	return subsets
}

// resolvePorts leaves out the named ports that the pod does not have.
func resolvePorts(service *corev1.Service, pod *corev1.Pod) []corev1.EndpointPort {
	var ports []corev1.EndpointPort
	for _, p := range service.Spec.Ports {
		number := p.TargetPort.IntVal
		if p.TargetPort.Type == intstr.String {
			number = namedPort(pod, p)
		}
		if number != 0 {
			ports = append(ports, corev1.EndpointPort{Name: p.Name, Port: number, Protocol: p.Protocol, AppProtocol: p.AppProtocol})
		}
	}
	return ports
}

func namedPort(pod *corev1.Pod, wanted corev1.ServicePort) int32 {
	for _, c := range Containers(&pod.Spec) {
		for _, p := range c.Ports {
			if p.Name == wanted.TargetPort.StrVal && p.Protocol == wanted.Protocol {
				return p.ContainerPort
			}
		}
	}
	return 0
}

// mirror converts the user-managed Endpoints of a Service with no selector, for EndpointSlice mirroring.
func mirror(legacy *corev1.Endpoints) []subset {
	if legacy == nil {
		return nil
	}
	var subsets []subset
	for _, s := range legacy.Subsets {
		mirrored := subset{ports: s.Ports}
		for i, a := range slices.Concat(s.Addresses, s.NotReadyAddresses) {
			ready := i < len(s.Addresses)
			mirrored.backends = append(mirrored.backends, backend{addresses: []string{a.IP}, ready: ready, serving: ready, node: ptr.Deref(a.NodeName, ""), ref: a.TargetRef})
		}
		subsets = append(subsets, mirrored)
	}
	return subsets
}

func (e *endpoints) syncLegacy(ctx context.Context, service *corev1.Service, subsets []subset) error {
	var wanted []corev1.EndpointSubset
	room := maxLegacyEndpoints
	for _, s := range subsets {
		out := corev1.EndpointSubset{Ports: s.ports}
		for _, b := range s.backends {
			address := corev1.EndpointAddress{IP: b.address(service.Spec.IPFamilies[0]), Hostname: b.hostname, NodeName: &b.node, TargetRef: b.ref}
			switch {
			case room == 0 || address.IP == "" || b.terminating && !b.ready:
				continue
			case b.ready:
				out.Addresses = append(out.Addresses, address)
			default:
				out.NotReadyAddresses = append(out.NotReadyAddresses, address)
			}
			room--
		}
		if (len(s.ports) > 0 || len(service.Spec.Ports) == 0) && len(out.Addresses)+len(out.NotReadyAddresses) > 0 {
			wanted = append(wanted, out)
		}
	}

	var err error
	api := e.clientset().CoreV1().Endpoints(service.Namespace)
	labels := inheritedLabels(service)
	labels[legacyManagerLabel] = legacyController
	if current := e.cache.endpoints.byKey[keyOf(service)]; current == nil {
		meta := metav1.ObjectMeta{Namespace: service.Namespace, Name: service.Name, Labels: labels}
		_, err = api.Create(ctx, &corev1.Endpoints{ObjectMeta: meta, Subsets: wanted}, metav1.CreateOptions{})
	} else if next := (&corev1.Endpoints{ObjectMeta: current.ObjectMeta, Subsets: wanted}); !equal.Values(current, next) || !maps.Equal(current.Labels, labels) {
		next.Labels = labels
		_, err = api.Update(ctx, next, metav1.UpdateOptions{})
	}
	return err
}

// inheritedLabels returns the labels that a Service passes on to its slices and its Endpoints.
func inheritedLabels(service *corev1.Service) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, service.Labels)
	if service.Spec.ClusterIP == corev1.ClusterIPNone {
		labels[corev1.IsHeadlessService] = ""
	}
	return labels
}
