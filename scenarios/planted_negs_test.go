package scenarios_test

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/googleapi"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// A negBug is planted in the real NEG controller. Every part is optional.
type negBug struct {
	port func(compute.Port) compute.Port
	// services and zonals wrap the reconcilers of those queues.
	services, zonals func(engine.Env, reconcile.Reconciler) reconcile.Func
}

func inNEGs(t negBug) func() planted {
	return func() planted {
		p := planted{Harness: scenarios.Harness{Replaces: []string{"neg"}}}
		p.Controllers = func(env engine.Env, c scenarios.Cloud) []engine.Controller {
			ports := c.Ports()
			if t.port != nil {
				ports.Compute = t.port(ports.Compute)
			}
			all := setup.Controllers(c.Settings, ports)(env)
			for i, queue := range all {
				if around := map[string]func(engine.Env, reconcile.Reconciler) reconcile.Func{"neg": t.services, "neg-zonal": t.zonals}[queue.Name]; around != nil {
					all[i].Reconciler = around(env, queue.Reconciler)
				}
			}
			return all
		}
		p.Generators = slices.DeleteFunc(scenarios.Generators(), func(g scenarios.Generator) bool { return g.Name != "generated-negs" })
		p.Generators[0].Harness = new(p.Harness)
		return p
	}
}

// credulousPort takes every operation that has ended for one that has worked.
type credulousPort struct{ compute.Port }

func (p credulousPort) GetOperation(ctx context.Context, in *computepb.GetZoneOperationRequest, _ ...gax.CallOption) (*computepb.Operation, error) {
	op, err := p.Port.GetOperation(ctx, in)
	if err == nil {
		op.Error, op.HttpErrorStatusCode = nil, nil
	}
	return op, err
}

// ownerBlindPort does not look at which cluster a NEG is of.
type ownerBlindPort struct{ compute.Port }

func (p ownerBlindPort) Get(ctx context.Context, in *computepb.GetNetworkEndpointGroupRequest, _ ...gax.CallOption) (*computepb.NetworkEndpointGroup, error) {
	neg, err := p.Port.Get(ctx, in)
	if err == nil {
		neg.Description = new(strings.Replace(neg.GetDescription(), `"another"`, `"`+record.ClusterID+`"`, 1))
	}
	return neg, err
}

// resignedPort takes a NEG that a backend service uses for one that is gone.
type resignedPort struct{ compute.Port }

func (p resignedPort) Delete(ctx context.Context, in *computepb.DeleteNetworkEndpointGroupRequest, _ ...gax.CallOption) (*computepb.Operation, error) {
	op, err := p.Port.Delete(ctx, in)
	if compute.InUse(compute.Translate(err)) {
		return nil, &googleapi.Error{Code: http.StatusNotFound}
	}
	return op, err
}

// healthBlindPort asks for no health, as the SDK's own request does not, and finds no backend service.
type healthBlindPort struct{ compute.Port }

func (healthBlindPort) ListBackendServices(context.Context, *computepb.AggregatedListBackendServicesRequest, ...gax.CallOption) (*computepb.BackendServiceAggregatedList, error) {
	return &computepb.BackendServiceAggregatedList{}, nil
}

func (p healthBlindPort) ListNetworkEndpoints(ctx context.Context, in *computepb.ListNetworkEndpointsNetworkEndpointGroupsRequest, _ ...gax.CallOption,
) (*computepb.NetworkEndpointGroupsListNetworkEndpoints, error) {
	in.NetworkEndpointGroupsListEndpointsRequestResource = nil
	return p.Port.ListNetworkEndpoints(ctx, in)
}

// sweepingPort takes every endpoint out with the one that leaves.
type sweepingPort struct{ compute.Port }

func (p sweepingPort) DetachNetworkEndpoints(ctx context.Context, in *computepb.DetachNetworkEndpointsNetworkEndpointGroupRequest, _ ...gax.CallOption) (*computepb.Operation, error) {
	listed, err := p.ListNetworkEndpoints(ctx, &computepb.ListNetworkEndpointsNetworkEndpointGroupsRequest{Project: in.Project, Zone: in.Zone, NetworkEndpointGroup: in.NetworkEndpointGroup})
	if err != nil {
		return nil, err
	}
	batch := in.GetNetworkEndpointGroupsDetachEndpointsRequestResource()
	for _, item := range listed.GetItems() {
		batch.NetworkEndpoints = append(batch.NetworkEndpoints, &computepb.NetworkEndpoint{IpAddress: item.NetworkEndpoint.IpAddress, Port: item.NetworkEndpoint.Port})
	}
	return p.Port.DetachNetworkEndpoints(ctx, in)
}

// releasesRegardless lets a Service go whatever becomes of its NEGs.
func releasesRegardless(env engine.Env, correct reconcile.Reconciler) reconcile.Func {
	return func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		var s corev1.Service
		if err := env.Client.Get(ctx, req.NamespacedName, &s); err != nil || s.DeletionTimestamp == nil {
			return correct.Reconcile(ctx, req)
		}
		before := s.DeepCopy()
		controllerutil.RemoveFinalizer(&s, hybridneg.Finalizer)
		return reconcile.Result{}, client.IgnoreNotFound(env.Client.Patch(ctx, &s, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
	}
}
