// Package compute is the interface ("port") to Google Compute Engine's zonal network endpoint
// groups. It takes and returns the SDK's messages, one request at a time: paging
// and the polling of operations are left to the caller.
package compute

import (
	"context"

	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/googleapis/gax-go/v2"

	"github.com/towtank/towtank/engine/cloud"
)

// API is the service's name in injected faults, traces and pacing rules.
const API cloud.API = "compute"

// Port has one method per request that the controller makes. An answer of the
// service that is an error wraps a *googleapi.Error. An operation that has failed
// is no error: it says so in its own fields.
type Port interface {
	Get(context.Context, *computepb.GetNetworkEndpointGroupRequest, ...gax.CallOption) (*computepb.NetworkEndpointGroup, error)
	AggregatedList(context.Context, *computepb.AggregatedListNetworkEndpointGroupsRequest, ...gax.CallOption) (*computepb.NetworkEndpointGroupAggregatedList, error)
	Insert(context.Context, *computepb.InsertNetworkEndpointGroupRequest, ...gax.CallOption) (*computepb.Operation, error)
	Delete(context.Context, *computepb.DeleteNetworkEndpointGroupRequest, ...gax.CallOption) (*computepb.Operation, error)

	ListNetworkEndpoints(context.Context, *computepb.ListNetworkEndpointsNetworkEndpointGroupsRequest, ...gax.CallOption) (*computepb.NetworkEndpointGroupsListNetworkEndpoints, error)
	AttachNetworkEndpoints(context.Context, *computepb.AttachNetworkEndpointsNetworkEndpointGroupRequest, ...gax.CallOption) (*computepb.Operation, error)
	DetachNetworkEndpoints(context.Context, *computepb.DetachNetworkEndpointsNetworkEndpointGroupRequest, ...gax.CallOption) (*computepb.Operation, error)

	GetOperation(context.Context, *computepb.GetZoneOperationRequest, ...gax.CallOption) (*computepb.Operation, error)
	ListOperations(context.Context, *computepb.ListZoneOperationsRequest, ...gax.CallOption) (*computepb.OperationList, error)

	ListBackendServices(context.Context, *computepb.AggregatedListBackendServicesRequest, ...gax.CallOption) (*computepb.BackendServiceAggregatedList, error)
}

// The port's operations.
const (
	Get                    cloud.Operation = "compute:Get"
	AggregatedList         cloud.Operation = "compute:AggregatedList"
	Insert                 cloud.Operation = "compute:Insert"
	Delete                 cloud.Operation = "compute:Delete"
	ListNetworkEndpoints   cloud.Operation = "compute:ListNetworkEndpoints"
	AttachNetworkEndpoints cloud.Operation = "compute:AttachNetworkEndpoints"
	DetachNetworkEndpoints cloud.Operation = "compute:DetachNetworkEndpoints"
	GetOperation           cloud.Operation = "compute:GetOperation"
	ListOperations         cloud.Operation = "compute:ListOperations"
	ListBackendServices    cloud.Operation = "compute:ListBackendServices"
)

// Pacing returns rules that keep each group of requests under 1,500 in any minute.
func Pacing() []cloud.Rule {
	return []cloud.Rule{
		cloud.MustRule(API, "^(Attach|Detach)NetworkEndpoints$", 20, 200),
		cloud.MustRule(API, "^ListNetworkEndpoints$", 20, 200),
		cloud.MustRule(API, "^(Insert|Delete)$", 20, 200),
		cloud.MustRule(API, "^(GetOperation|ListOperations)$", 20, 200),
		cloud.MustRule(API, "^(Get|AggregatedList|ListBackendServices)$", 20, 200),
	}
}
