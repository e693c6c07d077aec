package scenarios_test

import (
	"context"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios"
)

// A routeBug is planted in the real Lattice controller. Every part is optional.
type routeBug struct {
	port   func(lattice.Port) lattice.Port
	around func(engine.Env, reconcile.Reconciler) reconcile.Func
}

func inRoutes(t routeBug) func() planted {
	return func() planted {
		p := planted{Harness: scenarios.Harness{Replaces: []string{"lattice"}}}
		p.Controllers = func(env engine.Env, c scenarios.Cloud) []engine.Controller {
			ports := c.Ports()
			if t.port != nil {
				ports.Lattice = t.port(ports.Lattice)
			}
			all := setup.Controllers(c.Settings, ports)(env)
			if t.around != nil {
				all[0].Reconciler = t.around(env, all[0].Reconciler)
			}
			return all
		}
		p.Generators = slices.DeleteFunc(scenarios.Generators(), func(g scenarios.Generator) bool { return g.Name != "generated-routes" })
		p.Generators[0].Harness = new(p.Harness)
		return p
	}
}

// ignoresDetached tests whether a route is relevant before it looks at anything else.
func ignoresDetached(env engine.Env, correct reconcile.Reconciler) reconcile.Func {
	return func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		var routes gateway.HTTPRouteList
		if err := env.Client.List(ctx, &routes, client.InNamespace(req.Namespace)); err != nil {
			return reconcile.Result{}, err
		}
		for _, r := range routes.Items {
			if "HTTPRoute/"+r.Name == req.Name && !slices.ContainsFunc(r.Spec.ParentRefs, func(ref gateway.ParentReference) bool {
				return env.Client.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: string(ref.Name)}, &gateway.Gateway{}) == nil
			}) {
				return reconcile.Result{}, nil
			}
		}
		return correct.Reconcile(ctx, req)
	}
}

// strippingPort removes the tag that chaos adds as a third party.
type strippingPort struct{ lattice.Port }

func (p strippingPort) ListTagsForResource(ctx context.Context, in *sdk.ListTagsForResourceInput, _ ...func(*sdk.Options)) (*sdk.ListTagsForResourceOutput, error) {
	out, err := p.Port.ListTagsForResource(ctx, in)
	if err == nil && out.Tags["cost-centre"] != "" && out.Tags[appnet.ManagedByTag] != "" {
		_, err = p.UntagResource(ctx, &sdk.UntagResourceInput{ResourceArn: in.ResourceArn, TagKeys: []string{"cost-centre"}})
	}
	return out, err
}

// leakingPort takes a failed read of a service's tags for a service that is not ours.
type leakingPort struct{ lattice.Port }

func (p leakingPort) ListTagsForResource(ctx context.Context, in *sdk.ListTagsForResourceInput, _ ...func(*sdk.Options)) (*sdk.ListTagsForResourceOutput, error) {
	if out, err := p.Port.ListTagsForResource(ctx, in); err == nil || !strings.Contains(*in.ResourceArn, ":service/") {
		return out, err
	}
	return &sdk.ListTagsForResourceOutput{}, nil
}

// hastyPort shows a target that has yet to be checked as healthy.
type hastyPort struct{ lattice.Port }

func (p hastyPort) ListTargets(ctx context.Context, in *sdk.ListTargetsInput, _ ...func(*sdk.Options)) (*sdk.ListTargetsOutput, error) {
	out, err := p.Port.ListTargets(ctx, in)
	for i := 0; err == nil && i < len(out.Items); i++ {
		if out.Items[i].Status == types.TargetStatusInitial {
			out.Items[i].Status = types.TargetStatusHealthy
		}
	}
	return out, err
}

// confusedPort takes every target out with the one that leaves.
type confusedPort struct{ lattice.Port }

func (p confusedPort) DeregisterTargets(ctx context.Context, in *sdk.DeregisterTargetsInput, _ ...func(*sdk.Options)) (*sdk.DeregisterTargetsOutput, error) {
	listed, err := p.ListTargets(ctx, &sdk.ListTargetsInput{TargetGroupIdentifier: in.TargetGroupIdentifier})
	if err != nil {
		return nil, err
	}
	for _, t := range listed.Items {
		in.Targets = append(in.Targets, types.Target{Id: t.Id, Port: t.Port})
	}
	return p.Port.DeregisterTargets(ctx, in)
}

// trustingAuthPort shows every service under IAM, so its auth type is never set.
type trustingAuthPort struct{ lattice.Port }

func (p trustingAuthPort) GetService(ctx context.Context, in *sdk.GetServiceInput, _ ...func(*sdk.Options)) (*sdk.GetServiceOutput, error) {
	out, err := p.Port.GetService(ctx, in)
	if err == nil {
		out.AuthType = types.AuthTypeAwsIam
	}
	return out, err
}
