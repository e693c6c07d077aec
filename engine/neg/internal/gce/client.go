// Package gce makes the NEG controller's calls to Google Compute Engine. It builds the requests,
// follows pages and polls operations, so that no other package deals in the SDK's messages.
package gce

import (
	"context"
	"fmt"
	"iter"
	"path"
	"strings"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/googleapis/gax-go/v2"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/neg/internal/model"
)

// maxDraining is the longest that a backend service can make a detach last.
const maxDraining = time.Hour

// A Client calls Compute in one project. In a dry run, its writes return neither an operation nor an error.
type Client struct {
	Env     engine.Env
	Account *cloud.Account
	Port    compute.Port

	Project, Network                          string
	CreateTimeout, DeleteTimeout, SyncTimeout time.Duration
}

// A method is a method of [compute.Port], the interface to the Compute SDK.
type method[In, Out any] = func(context.Context, In, ...gax.CallOption) (Out, error)

// pages yields the pages of a list, and stops after an error. token points to the request's page token.
func pages[In any, Page interface{ GetNextPageToken() string }](
	ctx context.Context, c *Client, op cloud.Operation, list method[In, Page], request In, token **string,
) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		for {
			page, err := compute.Call(ctx, c.Account, op, list, request)
			if !yield(page, err) || err != nil || page.GetNextPageToken() == "" {
				return
			}
			*token = new(page.GetNextPageToken())
		}
	}
}

func metadataOf(neg *computepb.NetworkEndpointGroup) model.Metadata {
	annotations := neg.GetAnnotations()
	return model.Metadata{
		EndpointType: neg.GetNetworkEndpointType(), Description: neg.GetDescription(),
		Creator: annotations[hybridneg.CreatorKey], Service: annotations[hybridneg.ServiceKey],
	}
}

// Get returns a NEG's metadata, and the id that tells it from earlier NEGs of its name.
func (c *Client) Get(ctx context.Context, key model.Key) (m model.Metadata, id uint64, err error) {
	neg, err := compute.Call(ctx, c.Account, compute.Get, c.Port.Get,
		&computepb.GetNetworkEndpointGroupRequest{Project: c.Project, Zone: key.Zone, NetworkEndpointGroup: key.Name})
	return metadataOf(neg), neg.GetId(), err
}

// A Listing has the project's NEGs, in all zones that answer.
type Listing struct {
	NEGs             map[model.Key]model.Metadata
	UnreachableZones sets.Set[string]
}

// List returns the project's NEGs. With an error, it returns the NEGs of the pages read so far.
func (c *Client) List(ctx context.Context) (Listing, error) {
	listing := Listing{map[model.Key]model.Metadata{}, sets.New[string]()}
	request := &computepb.AggregatedListNetworkEndpointGroupsRequest{Project: c.Project}
	for page, err := range pages(ctx, c, compute.AggregatedList, c.Port.AggregatedList, request, &request.PageToken) {
		if err != nil {
			return listing, fmt.Errorf("listing the NEGs of project %s: %w", c.Project, err)
		}
		for scope, items := range page.GetItems() {
			if zone, zonal := strings.CutPrefix(scope, "zones/"); zonal {
				for _, neg := range items.GetNetworkEndpointGroups() {
					listing.NEGs[model.Key{Zone: zone, Name: neg.GetName()}] = metadataOf(neg)
				}
			}
		}
		for _, scope := range page.GetUnreachables() {
			listing.UnreachableZones.Insert(path.Base(scope))
		}
	}
	return listing, nil
}

// Create begins to create a NEG.
func (c *Client) Create(ctx context.Context, key model.Key, m model.Metadata) (*Operation, error) {
	neg := &computepb.NetworkEndpointGroup{
		Name: &key.Name, NetworkEndpointType: &m.EndpointType, Description: &m.Description,
		Annotations: map[string]string{hybridneg.CreatorKey: m.Creator, hybridneg.ServiceKey: m.Service},
		Network:     new("https://www.googleapis.com/compute/v1/projects/" + c.Project + "/global/networks/" + c.Network),
	}
	return start(ctx, c, compute.Insert, c.Port.Insert, c.CreateTimeout, &computepb.InsertNetworkEndpointGroupRequest{
		Project: c.Project, Zone: key.Zone, NetworkEndpointGroupResource: neg, RequestId: c.requestID(),
	}, cloud.Change{Action: "create", Subject: key.String(), Detail: "for Service " + m.Service})
}

// Delete begins to delete a NEG.
func (c *Client) Delete(ctx context.Context, key model.Key) (*Operation, error) {
	return start(ctx, c, compute.Delete, c.Port.Delete, c.DeleteTimeout, &computepb.DeleteNetworkEndpointGroupRequest{
		Project: c.Project, Zone: key.Zone, NetworkEndpointGroup: key.Name, RequestId: c.requestID(),
	}, cloud.Change{Action: "delete", Subject: key.String()})
}

// Attach begins to attach endpoints.
func (c *Client) Attach(ctx context.Context, key model.Key, members []membership.Member) (*Operation, error) {
	endpoints, changes := describe("attach endpoint", key, members)
	return start(ctx, c, compute.AttachNetworkEndpoints, c.Port.AttachNetworkEndpoints, c.SyncTimeout, &computepb.AttachNetworkEndpointsNetworkEndpointGroupRequest{
		Project: c.Project, Zone: key.Zone, NetworkEndpointGroup: key.Name, RequestId: c.requestID(),
		NetworkEndpointGroupsAttachEndpointsRequestResource: &computepb.NetworkEndpointGroupsAttachEndpointsRequest{NetworkEndpoints: endpoints},
	}, changes...)
}

// Detach begins to detach endpoints. The operation lasts until they have drained.
func (c *Client) Detach(ctx context.Context, key model.Key, members []membership.Member) (*Operation, error) {
	endpoints, changes := describe("detach endpoint", key, members)
	return start(ctx, c, compute.DetachNetworkEndpoints, c.Port.DetachNetworkEndpoints, c.SyncTimeout+maxDraining, &computepb.DetachNetworkEndpointsNetworkEndpointGroupRequest{
		Project: c.Project, Zone: key.Zone, NetworkEndpointGroup: key.Name, RequestId: c.requestID(),
		NetworkEndpointGroupsDetachEndpointsRequestResource: &computepb.NetworkEndpointGroupsDetachEndpointsRequest{NetworkEndpoints: endpoints},
	}, changes...)
}

func describe(action string, key model.Key, members []membership.Member) (endpoints []*computepb.NetworkEndpoint, changes []cloud.Change) {
	for _, m := range members {
		endpoints = append(endpoints, &computepb.NetworkEndpoint{IpAddress: &m.ID, Port: &m.Port})
		changes = append(changes, cloud.Change{Action: action, Subject: key.String(), Detail: m.String()})
	}
	return endpoints, changes
}

// Endpoints maps one NEG's endpoints to their health, whose Reason and Message are not set.
type Endpoints map[membership.Member]membership.Health

// ShowHealth reports whether a health check has reported on any of the endpoints.
func (e Endpoints) ShowHealth() bool {
	for _, health := range e {
		if !health.FirstCheckPending {
			return true
		}
	}
	return false
}

// ListEndpoints returns a NEG's endpoints.
func (c *Client) ListEndpoints(ctx context.Context, key model.Key) (Endpoints, error) {
	listed := Endpoints{}
	request := &computepb.ListNetworkEndpointsNetworkEndpointGroupsRequest{
		Project: c.Project, Zone: key.Zone, NetworkEndpointGroup: key.Name,
		NetworkEndpointGroupsListEndpointsRequestResource: &computepb.NetworkEndpointGroupsListEndpointsRequest{HealthStatus: new("SHOW")},
	}
	for page, err := range pages(ctx, c, compute.ListNetworkEndpoints, c.Port.ListNetworkEndpoints, request, &request.PageToken) {
		if err != nil {
			return nil, err
		}
		for _, item := range page.GetItems() {
			endpoint := item.GetNetworkEndpoint()
			listed[membership.Member{ID: endpoint.GetIpAddress(), Port: endpoint.GetPort()}] = healthOf(item.GetHealths())
		}
	}
	return listed, nil
}

// healthOf sums up an endpoint's health, which has one report for each backend service that checks it.
func healthOf(reports []*computepb.HealthStatusForNetworkEndpoint) membership.Health {
	health := membership.Health{State: membership.Checking, FirstCheckPending: len(reports) == 0}
	for _, report := range reports {
		switch report.GetHealthState() {
		case "DRAINING":
			return membership.Health{State: membership.Draining}
		case "HEALTHY":
			health.State = membership.Healthy
			health.HealthyIn = append(health.HealthyIn, report.GetBackendService().GetBackendService())
		}
	}
	return health
}
