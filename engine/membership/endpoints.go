package membership

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
)

const sliceServiceField = "membership.service"

// SliceIndex is the index that a cached [Source] needs for EndpointSlices.
func SliceIndex() engine.Index {
	return engine.IndexOf(&discoveryv1.EndpointSlice{}, sliceServiceField, func(s *discoveryv1.EndpointSlice) []string {
		return []string{s.Labels[discoveryv1.LabelServiceName]}
	})
}

// An Endpoint is one address behind a Service port, with the pod that it names.
type Endpoint struct {
	Member
	Ready, Terminating bool
	Pod                types.NamespacedName
	PodUID             types.UID // Empty if the endpoint does not say.
}

// A Backend is one port of a Service, in one address family.
type Backend struct {
	Service  types.NamespacedName
	PortName string
	Family   corev1.IPFamily
}

// A Source reads endpoints.
type Source struct {
	Reader client.Reader
	// Cached says that Reader is a cache that has [SliceIndex].
	Cached bool
	// Legacy reads the Endpoints object instead of EndpointSlices.
	Legacy bool
}

// Endpoints returns the backend's endpoints that name a pod, sorted by member.
// A missing Endpoints object is a NotFound error; having no slices is not.
func (s Source) Endpoints(ctx context.Context, backend Backend) ([]Endpoint, error) {
	read := s.fromSlices
	if s.Legacy {
		read = s.fromEndpoints
	}
	found := collector{backend: backend}
	if err := read(ctx, &found); err != nil {
		return nil, fmt.Errorf("reading the endpoints of Service %s: %w", backend.Service, err)
	}
	slices.SortFunc(found.endpoints, func(a, b Endpoint) int {
		return cmp.Or(a.Compare(b.Member), cmp.Compare(a.Pod.Name, b.Pod.Name))
	})
	return found.endpoints, nil
}

type collector struct {
	backend   Backend
	endpoints []Endpoint
}

func (c *collector) add(address string, port int32, ref *corev1.ObjectReference, e Endpoint) error {
	if ref == nil || ref.Kind != "Pod" {
		return nil
	}
	ip, err := netip.ParseAddr(address)
	if err != nil {
		return fmt.Errorf("pod %s has the address %q, which is not an IP address", ref.Name, address)
	}
	if ip.Is6() != (c.backend.Family == corev1.IPv6Protocol) {
		return nil
	}
	e.Member = Member{ID: ip.String(), Port: port}
	e.Pod, e.PodUID = types.NamespacedName{Namespace: cmp.Or(ref.Namespace, c.backend.Service.Namespace), Name: ref.Name}, ref.UID
	c.endpoints = append(c.endpoints, e)
	return nil
}

func (s Source) fromSlices(ctx context.Context, found *collector) error {
	backend := found.backend
	var owned client.ListOption = client.MatchingLabels{discoveryv1.LabelServiceName: backend.Service.Name}
	if s.Cached {
		owned = client.MatchingFields{sliceServiceField: backend.Service.Name}
	}
	var list discoveryv1.EndpointSliceList
	if err := s.Reader.List(ctx, &list, client.InNamespace(backend.Service.Namespace), owned, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	for _, slice := range list.Items {
		i := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool {
			return ptr.Deref(p.Name, "") == backend.PortName && p.Port != nil
		})
		if i < 0 || string(slice.AddressType) != string(backend.Family) {
			continue
		}
		for _, e := range slice.Endpoints {
			if len(e.Addresses) == 0 {
				continue
			}
			state := Endpoint{Ready: ptr.Deref(e.Conditions.Ready, true), Terminating: ptr.Deref(e.Conditions.Terminating, false)}
			if err := found.add(e.Addresses[0], *slice.Ports[i].Port, e.TargetRef, state); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s Source) fromEndpoints(ctx context.Context, found *collector) error {
	var endpoints corev1.Endpoints
	if err := s.Reader.Get(ctx, found.backend.Service, &endpoints, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	for _, subset := range endpoints.Subsets {
		i := slices.IndexFunc(subset.Ports, func(p corev1.EndpointPort) bool { return p.Name == found.backend.PortName })
		if i < 0 {
			continue
		}
		for n, a := range slices.Concat(subset.Addresses, subset.NotReadyAddresses) {
			if err := found.add(a.IP, subset.Ports[i].Port, a.TargetRef, Endpoint{Ready: n < len(subset.Addresses)}); err != nil {
				return err
			}
		}
	}
	return nil
}
