package gcp

import (
	"context"

	sdk "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/towtank/towtank/engine/cloud/compute"
)

var _ compute.Port = (*Client)(nil)

// noRetries turns off the retries that the SDK gives to reads.
func noRetries(opts []gax.CallOption) []gax.CallOption {
	return append([]gax.CallOption{gax.WithRetry(func() gax.Retryer { return nil })}, opts...)
}

func operationOf(op *sdk.Operation, err error) (*computepb.Operation, error) {
	if err != nil {
		return nil, err
	}
	return op.Proto(), nil
}

// onePage makes an SDK iterator send one request, and returns the response that it stores.
func onePage[Page, Item any](fetch func(size int, token string) ([]Item, string, error), response *any) (*Page, error) {
	if _, _, err := fetch(0, ""); err != nil { // The request has the size and the token.
		return nil, err
	}
	return (*response).(*Page), nil
}

// Get reads a NEG.
func (c *Client) Get(ctx context.Context, in *computepb.GetNetworkEndpointGroupRequest, opts ...gax.CallOption) (*computepb.NetworkEndpointGroup, error) {
	return c.groups.Get(ctx, in, noRetries(opts)...)
}

// Insert starts the creation of a NEG.
func (c *Client) Insert(ctx context.Context, in *computepb.InsertNetworkEndpointGroupRequest, opts ...gax.CallOption) (*computepb.Operation, error) {
	return operationOf(c.groups.Insert(ctx, in, noRetries(opts)...))
}

// Delete starts the deletion of a NEG.
func (c *Client) Delete(ctx context.Context, in *computepb.DeleteNetworkEndpointGroupRequest, opts ...gax.CallOption) (*computepb.Operation, error) {
	return operationOf(c.groups.Delete(ctx, in, noRetries(opts)...))
}

// AttachNetworkEndpoints starts to add endpoints to a NEG.
func (c *Client) AttachNetworkEndpoints(ctx context.Context, in *computepb.AttachNetworkEndpointsNetworkEndpointGroupRequest, opts ...gax.CallOption) (*computepb.Operation, error) {
	return operationOf(c.groups.AttachNetworkEndpoints(ctx, in, noRetries(opts)...))
}

// DetachNetworkEndpoints starts to remove endpoints from a NEG.
func (c *Client) DetachNetworkEndpoints(ctx context.Context, in *computepb.DetachNetworkEndpointsNetworkEndpointGroupRequest, opts ...gax.CallOption) (*computepb.Operation, error) {
	return operationOf(c.groups.DetachNetworkEndpoints(ctx, in, noRetries(opts)...))
}

// GetOperation reads an operation. A failed operation is returned without an error.
func (c *Client) GetOperation(ctx context.Context, in *computepb.GetZoneOperationRequest, opts ...gax.CallOption) (*computepb.Operation, error) {
	return c.operations.Get(ctx, in, noRetries(opts)...)
}

// AggregatedList reads one page of a project's NEGs.
func (c *Client) AggregatedList(ctx context.Context, in *computepb.AggregatedListNetworkEndpointGroupsRequest, opts ...gax.CallOption) (*computepb.NetworkEndpointGroupAggregatedList, error) {
	groups, err := sdk.NewNetworkEndpointGroupsRESTClient(ctx, c.paging(ctx, nil)...)
	if err != nil {
		return nil, err
	}
	pages := groups.AggregatedList(ctx, in, noRetries(opts)...)
	return onePage[computepb.NetworkEndpointGroupAggregatedList](pages.InternalFetch, &pages.Response)
}

// ListOperations reads one page of a zone's operations.
func (c *Client) ListOperations(ctx context.Context, in *computepb.ListZoneOperationsRequest, opts ...gax.CallOption) (*computepb.OperationList, error) {
	operations, err := sdk.NewZoneOperationsRESTClient(ctx, c.paging(ctx, nil)...)
	if err != nil {
		return nil, err
	}
	pages := operations.List(ctx, in, noRetries(opts)...)
	return onePage[computepb.OperationList](pages.InternalFetch, &pages.Response)
}

// ListBackendServices reads one page of a project's backend services, global and regional.
func (c *Client) ListBackendServices(ctx context.Context, in *computepb.AggregatedListBackendServicesRequest, opts ...gax.CallOption) (*computepb.BackendServiceAggregatedList, error) {
	services, err := sdk.NewBackendServicesRESTClient(ctx, c.paging(ctx, nil)...)
	if err != nil {
		return nil, err
	}
	pages := services.AggregatedList(ctx, in, noRetries(opts)...)
	return onePage[computepb.BackendServiceAggregatedList](pages.InternalFetch, &pages.Response)
}

// ListNetworkEndpoints reads one page of a NEG's endpoints. It posts the documented
// body in place of the SDK's body, which is the whole request, with healthStatus a level too deep.
func (c *Client) ListNetworkEndpoints(ctx context.Context, in *computepb.ListNetworkEndpointsNetworkEndpointGroupsRequest, opts ...gax.CallOption) (*computepb.NetworkEndpointGroupsListNetworkEndpoints, error) {
	body, err := protojson.Marshal(in.GetNetworkEndpointGroupsListEndpointsRequestResource())
	if err != nil {
		return nil, err
	}
	groups, err := sdk.NewNetworkEndpointGroupsRESTClient(ctx, c.paging(ctx, body)...)
	if err != nil {
		return nil, err
	}
	pages := groups.ListNetworkEndpoints(ctx, in, noRetries(opts)...)
	return onePage[computepb.NetworkEndpointGroupsListNetworkEndpoints](pages.InternalFetch, &pages.Response)
}
