package workload

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/towtank/towtank/fakes/internal/equal"
)

const (
	maxSliceSize        = 100
	sliceController     = "endpointslice-controller.k8s.io"
	mirroringController = "endpointslicemirroring-controller.k8s.io"
)

// syncSlices writes as few slices as it can: an endpoint stays in its slice,
// and new endpoints fill the gaps. Slices that other controllers manage are left alone.
func (e *endpoints) syncSlices(ctx context.Context, service *corev1.Service, manager string, subsets []subset) error {
	unclaimed := slices.DeleteFunc(e.cache.slices.list(ofService(keyOf(service))), func(s *discoveryv1.EndpointSlice) bool {
		return s.Labels[discoveryv1.LabelManagedBy] != sliceController && s.Labels[discoveryv1.LabelManagedBy] != mirroringController
	})
	var wanted []*discoveryv1.EndpointSlice
	for _, family := range service.Spec.IPFamilies {
		before := len(wanted)
		for _, s := range subsets {
			wanted = append(wanted, e.pack(family, s, &unclaimed)...)
		}
		if len(wanted) == before && manager == sliceController {
			// An empty slice tells readers that the Service has been seen.
			wanted = append(wanted, &discoveryv1.EndpointSlice{AddressType: discoveryv1.AddressType(family)})
		}
	}

	api := e.clientset().DiscoveryV1().EndpointSlices(service.Namespace)
	meta := sliceMeta(service, manager)
	for _, slice := range wanted {
		if slice.Name == "" {
			if i := slices.IndexFunc(unclaimed, func(s *discoveryv1.EndpointSlice) bool { return s.AddressType == slice.AddressType }); i >= 0 {
				slice.ObjectMeta = unclaimed[i].ObjectMeta
				unclaimed = slices.Delete(unclaimed, i, i+1)
			}
		}
		slice.Labels = meta.Labels
		var err error
		if current := e.cache.slices.byKey[keyOf(slice)]; current == nil {
			slice.ObjectMeta = meta
			_, err = api.Create(ctx, slice, metav1.CreateOptions{})
		} else if !equal.Values(current, slice) {
			_, err = api.Update(ctx, slice, metav1.UpdateOptions{})
		}
		if err != nil {
			return err
		}
	}
	for _, slice := range unclaimed {
		if err := api.Delete(ctx, slice.Name, sameUID(slice)); ignoreGone(err) != nil {
			return err
		}
	}
	return nil
}

func sliceMeta(service *corev1.Service, manager string) metav1.ObjectMeta {
	labels := inheritedLabels(service)
	labels[discoveryv1.LabelServiceName] = service.Name
	labels[discoveryv1.LabelManagedBy] = manager
	return metav1.ObjectMeta{
		Namespace: service.Namespace, GenerateName: service.Name + "-", Labels: labels,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(service, corev1.SchemeGroupVersion.WithKind("Service"))},
	}
}

// pack distributes one subset's endpoints of one IP family over slices. It removes from unclaimed the existing slices
// that already hold some of those endpoints. New slices have no name.
func (e *endpoints) pack(family corev1.IPFamily, s subset, unclaimed *[]*discoveryv1.EndpointSlice) []*discoveryv1.EndpointSlice {
	blank := discoveryv1.EndpointSlice{AddressType: discoveryv1.AddressType(family)}
	for _, p := range s.ports {
		blank.Ports = append(blank.Ports, discoveryv1.EndpointPort{Name: &p.Name, Port: &p.Port, Protocol: &p.Protocol, AppProtocol: p.AppProtocol})
	}
	all := make([]discoveryv1.Endpoint, 0, len(s.backends))
	unplaced := make(map[endpointID]int, len(s.backends))
	for _, b := range s.backends {
		if address := b.address(family); address != "" {
			all = append(all, e.endpoint(b, address))
			unplaced[idOf(all[len(all)-1])] = len(all) - 1
		}
	}

	var packed []*discoveryv1.EndpointSlice
	*unclaimed = slices.DeleteFunc(*unclaimed, func(old *discoveryv1.EndpointSlice) bool {
		if old.AddressType != blank.AddressType || !equal.Values(&discoveryv1.EndpointSlice{Ports: old.Ports}, &discoveryv1.EndpointSlice{Ports: blank.Ports}) {
			return false
		}
		next := blank
		next.ObjectMeta = old.ObjectMeta
		next.Endpoints = make([]discoveryv1.Endpoint, 0, len(old.Endpoints))
		for _, endpoint := range old.Endpoints {
			if i, stays := unplaced[idOf(endpoint)]; stays {
				next.Endpoints = append(next.Endpoints, all[i])
				delete(unplaced, idOf(endpoint))
			}
		}
		if len(next.Endpoints) > 0 {
			packed = append(packed, &next)
		}
		return len(next.Endpoints) > 0
	})

	open := 0
	for _, i := range slices.Sorted(maps.Values(unplaced)) {
		for open < len(packed) && len(packed[open].Endpoints) >= maxSliceSize {
			open++
		}
		if open == len(packed) {
			packed = append(packed, new(blank))
		}
		packed[open].Endpoints = append(packed[open].Endpoints, all[i])
	}
	return packed
}

type endpointID struct{ address, pod string }

func idOf(e discoveryv1.Endpoint) endpointID {
	id := endpointID{address: e.Addresses[0]}
	if e.TargetRef != nil {
		id.pod = e.TargetRef.Name
	}
	return id
}

func (e *endpoints) endpoint(b backend, address string) discoveryv1.Endpoint {
	endpoint := discoveryv1.Endpoint{
		Addresses: []string{address}, TargetRef: b.ref,
		Conditions: discoveryv1.EndpointConditions{Ready: &b.ready, Serving: &b.serving, Terminating: &b.terminating},
	}
	if b.node != "" {
		endpoint.NodeName = &b.node
	}
	if b.hostname != "" {
		endpoint.Hostname = &b.hostname
	}
	if node := e.cache.nodes.byKey[key{Name: b.node}]; node != nil && node.Labels[corev1.LabelTopologyZone] != "" {
		endpoint.Zone = new(node.Labels[corev1.LabelTopologyZone])
	} else if m := e.nodes.machines[b.node]; m != nil {
		endpoint.Zone = &m.Zone
	}
	return endpoint
}
