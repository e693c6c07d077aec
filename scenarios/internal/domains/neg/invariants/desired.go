package invariants

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// This file works out which zones get NEGs, and which endpoints the NEGs are to hold.

// zones returns the zones that get NEGs, sorted.
func (d *domain) zones() []string {
	zones := slices.Clone(d.Settings().NEG.Zones)
	if len(zones) == 0 {
		zones = slices.Collect(maps.Values(d.Settings().NEG.ZoneMapping))
	}
	slices.Sort(zones)
	return slices.Compact(zones)
}

// zoneFor returns which of the zones takes an endpoint.
func (d *domain) zoneFor(e discoveryv1.Endpoint, zones []string) string {
	zone := ptr.Deref(e.Zone, "")
	if mapping := d.Settings().NEG.ZoneMapping; len(mapping) > 0 {
		zone = mapping[zone]
	}
	if slices.Contains(zones, zone) {
		return zone
	}
	return cmp.Or(d.Settings().NEG.DefaultZone, zones[0])
}

func (d *domain) servesNamespace(namespace string) bool {
	only := d.Settings().Namespace
	return (only == "" || only == namespace) && (!d.Settings().NEG.ExcludeSystem || !strings.HasSuffix(namespace, "-system"))
}

// members are the endpoints that a zonal NEG is to hold, each with its pod, or nil.
type members map[netip.AddrPort]*corev1.Pod

// membersOf returns the endpoints that a port's NEGs should hold, by zone.
func (d *domain) membersOf(s *corev1.Service, number int32) map[string]members {
	port, declared := check.ServicePort(s, number)
	if !declared {
		return nil
	}
	zones := d.zones()
	byZone := map[string]members{}
	for _, zone := range zones {
		byZone[zone] = members{}
	}
	all := d.EndpointSlices(s)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		slice := all[name]
		i := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool {
			return ptr.Deref(p.Name, "") == port.Name && ptr.Deref(p.Port, 0) != 0
		})
		if i < 0 || slice.AddressType != discoveryv1.AddressTypeIPv4 {
			continue
		}
		for _, e := range slice.Endpoints {
			pod := d.EndpointPod(s.Namespace, e.TargetRef)
			for _, address := range e.Addresses {
				if ip := check.EndpointAddress(address); d.belongsInNEG(e, pod, ip) {
					byZone[d.zoneFor(e, zones)][netip.AddrPortFrom(ip, uint16(*slice.Ports[i].Port))] = pod
				}
			}
		}
	}
	return byZone
}

// belongsInNEG reports whether an address of an endpoint belongs in a NEG.
func (d *domain) belongsInNEG(e discoveryv1.Endpoint, pod *corev1.Pod, address netip.Addr) bool {
	matchesPod := pod != nil && !check.Finished(pod) && check.HasAddress(pod, address)
	if d.Settings().NEG.DegradedMode && e.TargetRef != nil && e.TargetRef.Kind == "Pod" && !matchesPod {
		return false
	}
	if ptr.Deref(e.Conditions.Ready, true) {
		return true
	}
	return pod != nil && d.servesGate(pod) && pod.DeletionTimestamp == nil && !ptr.Deref(e.Conditions.Terminating, false)
}

// servesGate reports whether a pod lists the NEG readiness gate, and the settings have the controller manage that pod's gate.
func (d *domain) servesGate(pod *corev1.Pod) bool {
	return check.HasGate(pod, hybridneg.Gate) && d.Settings().NEG.WatchPods && d.servesNamespace(pod.Namespace)
}
