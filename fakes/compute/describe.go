package compute

import (
	"context"
	"maps"
	"slices"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/googleapis/gax-go/v2"

	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/compute"
)

const list cloud.Operation = "compute:List"

// Get shows a NEG.
func (f *Fake) Get(_ context.Context, in *computepb.GetNetworkEndpointGroupRequest, _ ...gax.CallOption) (*computepb.NetworkEndpointGroup, error) {
	key := Key{in.GetZone(), in.GetNetworkEndpointGroup()}
	return call(f, request{op: port.Get, project: in.GetProject(), key: key}, func() (*computepb.NetworkEndpointGroup, *refusal) {
		at := f.readTime()
		g, refused := f.findGroup(key, at)
		if refused != nil {
			return nil, refused
		}
		return f.showGroup(g, at), nil
	})
}

func (f *Fake) showGroup(g group, at time.Duration) *computepb.NetworkEndpointGroup {
	out := &computepb.NetworkEndpointGroup{
		Kind: new("compute#networkEndpointGroup"), Id: new(g.ID), Name: new(g.Name), CreationTimestamp: timestamp(g.CreatedAt),
		SelfLink: new(baseURL + f.groupPath(g.Key)), Zone: f.zoneLink(g.Zone), Network: new(g.Network),
		NetworkEndpointType: new(string(g.Type)), Annotations: maps.Clone(g.Annotations), Size: new(int32(g.sizeAt(at))),
	}
	if g.Description != "" {
		out.Description = new(g.Description)
	}
	return out
}

// List shows a page of one zone's NEGs.
func (f *Fake) List(_ context.Context, in *computepb.ListNetworkEndpointGroupsRequest, _ ...gax.CallOption) (*computepb.NetworkEndpointGroupList, error) {
	p, badInput := pagingOf(in)
	r := request{op: list, project: in.GetProject(), key: Key{Zone: in.GetZone()}, badInput: badInput}
	return call(f, r, func() (*computepb.NetworkEndpointGroupList, *refusal) {
		at := f.readTime()
		part, next := page(p, slices.DeleteFunc(f.groupsAt(at), func(g group) bool { return g.Zone != r.key.Zone }), group.cursor)
		out := &computepb.NetworkEndpointGroupList{Kind: new("compute#networkEndpointGroupList"), NextPageToken: next}
		for _, g := range part {
			out.Items = append(out.Items, f.showGroup(g, at))
		}
		return out, nil
	})
}

// AggregatedList shows a page of the project's NEGs, under "zones/ZONE". A zone that refuses
// calls shows none, and is named as unreachable.
func (f *Fake) AggregatedList(_ context.Context, in *computepb.AggregatedListNetworkEndpointGroupsRequest, _ ...gax.CallOption) (*computepb.NetworkEndpointGroupAggregatedList, error) {
	p, badInput := aggregatedPagingOf(in)
	return call(f, request{op: port.AggregatedList, project: in.GetProject(), badInput: badInput}, func() (*computepb.NetworkEndpointGroupAggregatedList, *refusal) {
		out := &computepb.NetworkEndpointGroupAggregatedList{
			Kind: new("compute#networkEndpointGroupAggregatedList"), Items: map[string]*computepb.NetworkEndpointGroupsScopedList{},
		}
		for _, zone := range f.Zones {
			out.Items["zones/"+zone] = emptyScope("NO_RESULTS_ON_PAGE", "There are no results for scope 'zones/"+zone+"' on this page.")
		}
		for _, zone := range slices.Sorted(maps.Keys(f.failures)) {
			if f.failures[zone] == ZoneRefusesCalls {
				out.Items["zones/"+zone] = emptyScope("UNREACHABLE", unavailable(zone).message)
				out.Unreachables = append(out.Unreachables, "zones/"+zone)
			}
		}
		at := f.readTime()
		groups := slices.DeleteFunc(f.groupsAt(at), func(g group) bool { return f.failures[g.Zone] == ZoneRefusesCalls })
		groups, out.NextPageToken = page(p, groups, group.cursor)
		for _, g := range groups {
			scope := "zones/" + g.Zone
			out.Items[scope] = &computepb.NetworkEndpointGroupsScopedList{NetworkEndpointGroups: append(out.Items[scope].GetNetworkEndpointGroups(), f.showGroup(g, at))}
		}
		return out, nil
	})
}

func emptyScope(code, message string) *computepb.NetworkEndpointGroupsScopedList {
	return &computepb.NetworkEndpointGroupsScopedList{Warning: &computepb.Warning{Code: &code, Message: &message}}
}

// ListNetworkEndpoints shows a page of a NEG's endpoints, draining ones too, and their health if asked to.
func (f *Fake) ListNetworkEndpoints(_ context.Context, in *computepb.ListNetworkEndpointsNetworkEndpointGroupsRequest, _ ...gax.CallOption) (*computepb.NetworkEndpointGroupsListNetworkEndpoints, error) {
	p, badInput := pagingOf(in)
	health := in.GetNetworkEndpointGroupsListEndpointsRequestResource().GetHealthStatus()
	if health != "" && health != "SHOW" && health != "SKIP" {
		badInput = badField("healthStatus", health, "Must be SHOW or SKIP.")
	}
	r := request{op: port.ListNetworkEndpoints, project: in.GetProject(), key: Key{in.GetZone(), in.GetNetworkEndpointGroup()}, badInput: badInput}
	return call(f, r, func() (*computepb.NetworkEndpointGroupsListNetworkEndpoints, *refusal) {
		at := f.readTime()
		g, refused := f.findGroup(r.key, at)
		if refused != nil {
			return nil, refused
		}
		part, next := page(p, g.at(at), Endpoint.cursor)
		out := &computepb.NetworkEndpointGroupsListNetworkEndpoints{Kind: new("compute#networkEndpointGroupsListNetworkEndpoints"), NextPageToken: next}
		for _, e := range part {
			out.Items = append(out.Items, f.showEndpoint(e, health == "SHOW"))
		}
		return out, nil
	})
}

// showEndpoint sets an empty instance, as the real service may. A request that sends that back is refused.
func (f *Fake) showEndpoint(e Endpoint, withHealth bool) *computepb.NetworkEndpointWithHealthStatus {
	out := &computepb.NetworkEndpointWithHealthStatus{
		NetworkEndpoint: &computepb.NetworkEndpoint{IpAddress: new(e.Address.Addr().String()), Port: new(int32(e.Address.Port())), Instance: new("")},
	}
	if withHealth {
		for _, h := range e.Healths {
			out.Healths = append(out.Healths, &computepb.HealthStatusForNetworkEndpoint{
				BackendService: &computepb.BackendServiceReference{BackendService: new(baseURL + f.servicePath(h.BackendService))}, HealthState: new(string(h.State)),
			})
		}
	}
	return out
}

// ListBackendServices shows a page of the project's backend services, as they are now. All are
// global: EXTERNAL_MANAGED if their checks are centralized, and otherwise INTERNAL_MANAGED.
func (f *Fake) ListBackendServices(_ context.Context, in *computepb.AggregatedListBackendServicesRequest, _ ...gax.CallOption) (*computepb.BackendServiceAggregatedList, error) {
	p, badInput := aggregatedPagingOf(in)
	return call(f, request{op: port.ListBackendServices, project: in.GetProject(), badInput: badInput}, func() (*computepb.BackendServiceAggregatedList, *refusal) {
		part, next := page(p, f.BackendServices(), func(s BackendService) string { return s.Name })
		global := &computepb.BackendServicesScopedList{}
		for _, s := range part {
			global.BackendServices = append(global.BackendServices, f.showBackendService(s))
		}
		return &computepb.BackendServiceAggregatedList{
			Kind: new("compute#backendServiceAggregatedList"), NextPageToken: next, Items: map[string]*computepb.BackendServicesScopedList{"global": global},
		}, nil
	})
}

func (f *Fake) showBackendService(s BackendService) *computepb.BackendService {
	scheme := "EXTERNAL_MANAGED"
	if s.Checks == Envoy {
		scheme = "INTERNAL_MANAGED"
	}
	out := &computepb.BackendService{Kind: new("compute#backendService"), Name: &s.Name, SelfLink: new(baseURL + f.servicePath(s.Name)), LoadBalancingScheme: &scheme}
	for _, g := range f.groupsAt(f.now()) {
		if s.Uses(g.Key) {
			out.Backends = append(out.Backends, &computepb.Backend{Group: new(baseURL + f.groupPath(g.Key))})
		}
	}
	return out
}
