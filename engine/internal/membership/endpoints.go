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
	netutils "k8s.io/utils/net"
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
// Its port is 0 while the Service and its endpoints disagree on the ports' names.
type Endpoint struct {
	Member
	Ready, Terminating bool
	// Zone is the endpoint's zone or, where that is not published, its node.
	Zone   string
	Pod    types.NamespacedName
	PodUID types.UID // Empty if the endpoint does not say.
}

// sliceController manages the slices of Services that have a selector.
const sliceController = "endpointslice-controller.k8s.io"

// A Backend is one port of a Service, in one address family.
type Backend struct {
	Service  types.NamespacedName
	PortName string
	Family   corev1.IPFamily
	// PortNames, for a Service whose endpoints Kubernetes manages, lists all its ports.
	PortNames []string
}

// port finds the backend's port among the published ones. Just after a port is renamed, the Service and
// its endpoints disagree on its name. If Kubernetes manages the endpoints they will catch up, so the port is found, with the number 0.
func (b Backend) port(published []corev1.EndpointPort, managed bool) (number int32, found bool) {
	for _, p := range published {
		if p.Name == b.PortName {
			return p.Port, true
		}
		found = found || managed && b.PortNames != nil && !slices.Contains(b.PortNames, p.Name)
	}
	return 0, found
}

// A Source reads endpoints.
type Source struct {
	Reader client.Reader
	// Cached says that Reader is a cache that has [SliceIndex].
	Cached bool
	// Legacy reads the Endpoints object instead of EndpointSlices.
	Legacy bool
	// Podless also takes the addresses that name no pod.
	Podless bool
	// AllAddresses takes every address of an endpoint, and not only the first. It also takes those that are not IP addresses.
	AllAddresses bool
}

// Endpoints returns the backend's endpoints that name a pod, unless Podless, sorted by member.
// A missing Endpoints object is a NotFound error; having no slices is not.
func (s Source) Endpoints(ctx context.Context, backend Backend) ([]Endpoint, error) {
	read := s.fromSlices
	if s.Legacy {
		read = s.fromEndpoints
	}
	found := collector{Source: s, backend: backend}
	if err := read(ctx, &found); err != nil {
		return nil, fmt.Errorf("reading the endpoints of Service %s: %w", backend.Service, err)
	}
	slices.SortFunc(found.endpoints, func(a, b Endpoint) int {
		return cmp.Or(a.Compare(b.Member), cmp.Compare(a.Pod.Name, b.Pod.Name))
	})
	return found.endpoints, nil
}

type collector struct {
	Source
	backend   Backend
	endpoints []Endpoint
}

func (c *collector) add(address string, port int32, ref *corev1.ObjectReference, e Endpoint) {
	isPod := ref != nil && ref.Kind == "Pod"
	if !isPod && !c.Podless {
		return
	}
	address, family := canonical(address)
	if family != c.backend.Family && (family != corev1.IPFamilyUnknown || !c.AllAddresses) {
		return
	}
	e.Member = Member{ID: address, Port: port}
	if isPod {
		e.Pod = podName(ref, c.backend.Service)
		e.PodUID = ref.UID
	}
	c.endpoints = append(c.endpoints, e)
}

func podName(ref *corev1.ObjectReference, service types.NamespacedName) types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(ref.Namespace, service.Namespace), Name: ref.Name}
}

// canonical returns an IP address in the form that the cloud APIs use. The API server also admits 010.000.007.003
// and ::ffff:10.0.7.3, and Kubernetes takes both for 10.0.7.3. Any other text stays, with no family.
func canonical(address string) (string, corev1.IPFamily) {
	if ip, err := netip.ParseAddr(address); err == nil && ip.Is4() {
		return address, corev1.IPv4Protocol // Nearly all addresses are plain IPv4, and this allocates nothing.
	}
	switch ip := netutils.ParseIPSloppy(address); {
	case ip == nil:
		return address, corev1.IPFamilyUnknown
	case ip.To4() != nil:
		return ip.String(), corev1.IPv4Protocol
	default:
		return ip.String(), corev1.IPv6Protocol
	}
}

// listSlices returns a Service's EndpointSlices. They are only to be read.
func (s Source) listSlices(ctx context.Context, service types.NamespacedName) ([]discoveryv1.EndpointSlice, error) {
	var owned client.ListOption = client.MatchingLabels{discoveryv1.LabelServiceName: service.Name}
	if s.Cached {
		owned = client.MatchingFields{sliceServiceField: service.Name}
	}
	var list discoveryv1.EndpointSliceList
	err := s.Reader.List(ctx, &list, client.InNamespace(service.Namespace), owned, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

func (s Source) fromSlices(ctx context.Context, found *collector) error {
	backend := found.backend
	all, err := s.listSlices(ctx, backend.Service)
	if err != nil {
		return err
	}
	for _, slice := range all {
		var published []corev1.EndpointPort
		for _, p := range slice.Ports {
			if ptr.Deref(p.Port, 0) != 0 {
				published = append(published, corev1.EndpointPort{Name: ptr.Deref(p.Name, ""), Port: *p.Port})
			}
		}
		port, listed := backend.port(published, slice.Labels[discoveryv1.LabelManagedBy] == sliceController)
		if !listed || string(slice.AddressType) != string(backend.Family) {
			continue
		}
		found.endpoints = slices.Grow(found.endpoints, len(slice.Endpoints))
		for _, e := range slice.Endpoints {
			addresses := e.Addresses
			if !s.AllAddresses {
				addresses = addresses[:min(len(addresses), 1)]
			}
			state := Endpoint{
				Ready: ptr.Deref(e.Conditions.Ready, true), Terminating: ptr.Deref(e.Conditions.Terminating, false),
				Zone: ptr.Deref(cmp.Or(e.Zone, e.NodeName), ""),
			}
			for _, address := range addresses {
				found.add(address, port, e.TargetRef, state)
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
		port, listed := found.backend.port(subset.Ports, true)
		if !listed {
			continue
		}
		for n, a := range slices.Concat(subset.Addresses, subset.NotReadyAddresses) {
			state := Endpoint{Ready: n < len(subset.Addresses), Zone: ptr.Deref(a.NodeName, "")}
			found.add(a.IP, port, a.TargetRef, state)
		}
	}
	return nil
}
