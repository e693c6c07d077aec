package compute

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/googleapis/gax-go/v2"

	port "github.com/towtank/towtank/engine/cloud/compute"
)

// AttachNetworkEndpoints starts to add all of the endpoints, or none.
// An attached endpoint stays as it is, and a draining one is attached afresh.
func (f *Fake) AttachNetworkEndpoints(_ context.Context, in *computepb.AttachNetworkEndpointsNetworkEndpointGroupRequest, _ ...gax.CallOption) (*computepb.Operation, error) {
	addresses, badInput := readEndpoints(in.GetNetworkEndpointGroupsAttachEndpointsRequestResource().GetNetworkEndpoints())
	r := request{op: port.AttachNetworkEndpoints, project: in.GetProject(), key: Key{in.GetZone(), in.GetNetworkEndpointGroup()}, badInput: badInput}
	var g group
	return f.mutate(r, in.GetRequestId(), mutation{
		write: Write{Endpoints: addresses},
		accept: func() (refused *refusal) {
			g, refused = f.batchTarget(r.key, addresses)
			return cmp.Or(refused, f.checkOutsideSubnets(addresses))
		},
		check: func() *refusal { return cmp.Or(f.checkNotDeleted(g), f.checkEndpointQuota(g, addresses)) },
		apply: func(*operation) {
			for _, address := range addresses {
				g.attach(address)
			}
		},
	})
}

// DetachNetworkEndpoints starts to take out all of the endpoints, or none. Its operation runs until they have drained.
func (f *Fake) DetachNetworkEndpoints(_ context.Context, in *computepb.DetachNetworkEndpointsNetworkEndpointGroupRequest, _ ...gax.CallOption) (*computepb.Operation, error) {
	addresses, badInput := readEndpoints(in.GetNetworkEndpointGroupsDetachEndpointsRequestResource().GetNetworkEndpoints())
	r := request{op: port.DetachNetworkEndpoints, project: in.GetProject(), key: Key{in.GetZone(), in.GetNetworkEndpointGroup()}, badInput: badInput}
	var g group
	return f.mutate(r, in.GetRequestId(), mutation{
		write: Write{Endpoints: addresses},
		accept: func() (refused *refusal) {
			g, refused = f.batchTarget(r.key, addresses)
			if refused != nil {
				return refused
			}
			return f.checkAttached(g, addresses)
		},
		check: func() *refusal { return cmp.Or(f.checkNotDeleted(g), f.checkAttached(g, addresses)) },
		apply: func(o *operation) {
			timeout := f.drainingTimeout(g.Key)
			for _, address := range addresses {
				if e := g.find(address); e != nil { // A request may name one twice.
					e.detach(o, timeout)
				}
			}
		},
	})
}

const endpointsField = "resource.networkEndpoints"

func readEndpoints(endpoints []*computepb.NetworkEndpoint) ([]netip.AddrPort, *refusal) {
	if len(endpoints) == 0 {
		return nil, badField(endpointsField, "", "At least one endpoint is required.")
	}
	addresses := make([]netip.AddrPort, len(endpoints))
	for i, e := range endpoints {
		bad := func(field string, value any, rule string) *refusal {
			return badField(fmt.Sprintf("%s[%d].%s", endpointsField, i, field), value, rule)
		}
		ip, _ := netip.ParseAddr(e.GetIpAddress()) // What does not parse is not IPv4.
		switch {
		case e.GetIpv6Address() != "":
			return nil, bad("ipv6Address", e.GetIpv6Address(), "A hybrid endpoint must have an IPv4 address.")
		case !ip.Is4() || !ip.IsGlobalUnicast():
			return nil, bad("ipAddress", e.GetIpAddress(), "Must be a valid IPv4 unicast address.")
		case e.GetPort() < 1 || e.GetPort() > 65535:
			return nil, bad("port", e.GetPort(), "Must be from 1 to 65535.")
		case e.Instance != nil || e.Fqdn != nil:
			return nil, bad("instance", e.GetInstance(), "A hybrid endpoint has no instance and no fqdn, not even an empty one.")
		case len(e.Annotations) > 0 || e.ClientDestinationPort != nil:
			return nil, notModelled.because("an endpoint's annotations or clientDestinationPort")
		default:
			addresses[i] = netip.AddrPortFrom(ip, uint16(e.GetPort()))
		}
	}
	return addresses, nil
}

// batchTarget returns the NEG that an attach or detach names. It refuses too many endpoints, and a NEG that is not hybrid.
func (f *Fake) batchTarget(key Key, addresses []netip.AddrPort) (group, *refusal) {
	g, refused := f.findGroup(key, f.now())
	switch {
	case refused != nil:
		return g, refused
	case len(addresses) > f.Quotas.EndpointsPerCall:
		return g, badField(endpointsField, len(addresses), fmt.Sprintf("At most %d endpoints are allowed in a request.", f.Quotas.EndpointsPerCall))
	case g.Type != Hybrid:
		return g, badField(endpointsField, addresses[0], fmt.Sprintf("A network endpoint group of type %s takes no hybrid endpoints.", g.Type))
	default:
		return g, nil
	}
}

func (f *Fake) checkOutsideSubnets(addresses []netip.AddrPort) *refusal {
	for i, address := range addresses {
		if n := slices.IndexFunc(f.Subnets, func(subnet netip.Prefix) bool { return subnet.Contains(address.Addr()) }); n >= 0 {
			return badField(fmt.Sprintf("%s[%d].ipAddress", endpointsField, i), address.Addr(),
				fmt.Sprintf("A hybrid endpoint cannot be in the network's subnet %s.", f.Subnets[n]))
		}
	}
	return nil
}

func (f *Fake) checkEndpointQuota(g group, addresses []netip.AddrPort) *refusal {
	added := map[netip.AddrPort]bool{}
	for _, address := range addresses {
		if g.find(address) == nil {
			added[address] = true
		}
	}
	if len(added) > 0 && len(g.endpoints)+len(added) > f.Quotas.EndpointsPerNEG {
		return quotaExceeded.because("Quota 'NETWORK_ENDPOINTS_PER_NEG' exceeded. Limit: %d in '%s'.", f.Quotas.EndpointsPerNEG, f.groupPath(g.Key))
	}
	return nil
}

func (f *Fake) checkAttached(g group, addresses []netip.AddrPort) *refusal {
	why := invalid
	if f.AbsentIsNotFound {
		why = notFound
	}
	for _, address := range addresses {
		if g.find(address) == nil {
			return why.because("The endpoint %s is not a member of '%s'", address, f.groupPath(g.Key))
		}
	}
	return nil
}
