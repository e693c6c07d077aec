package main

import (
	"path"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/towtank/towtank/backends/gcp"
)

// This file reads the Compute of a served cloud.

const simProject = "sim"

// computeEnv is what neg needs of a served cloud, with nothing of AWS's.
func (c servedCloud) computeEnv() []string { return []string{gcp.EndpointVariable + "=" + c.endpoint} }

func (c servedCloud) compute() *gcp.Client {
	return must(gcp.Connect(ctx, gcp.Options{Endpoint: c.endpoint, NoMetadata: true}))
}

// negs returns a function that finds the zonal NEGs of a name.
func (c servedCloud) negs(name string) func() []*computepb.NetworkEndpointGroup {
	client := c.compute()
	return func() (found []*computepb.NetworkEndpointGroup) {
		for _, scope := range must(client.AggregatedList(ctx, &computepb.AggregatedListNetworkEndpointGroupsRequest{Project: simProject})).GetItems() {
			for _, group := range scope.GetNetworkEndpointGroups() {
				if group.GetName() == name {
					found = append(found, group)
				}
			}
		}
		return found
	}
}

// endpoints returns a function that lists the addresses in the NEGs of a name, by zone.
func (c servedCloud) endpoints(name string) func() map[string][]string {
	client, negs := c.compute(), c.negs(name)
	return func() map[string][]string {
		addresses := map[string][]string{}
		for _, group := range negs() {
			zone := path.Base(group.GetZone())
			in := &computepb.ListNetworkEndpointsNetworkEndpointGroupsRequest{Project: simProject, Zone: zone, NetworkEndpointGroup: name}
			for _, item := range must(client.ListNetworkEndpoints(ctx, in)).GetItems() {
				addresses[zone] = append(addresses[zone], item.GetNetworkEndpoint().GetIpAddress())
			}
		}
		return addresses
	}
}
