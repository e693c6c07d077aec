package lattice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A rejection says why a policy for a Gateway or a route is not accepted.
type rejection struct {
	reason  gateway.PolicyConditionReason
	message string
}

func rejected(reason gateway.PolicyConditionReason, format string, args ...any) *rejection {
	return &rejection{reason, fmt.Sprintf(format, args...)}
}

// A policyTarget is what a policy stands for in the cloud: a network, or a route's service.
type policyTarget struct {
	// network is the name or the id of a Gateway's network, and "" for a route.
	network string
	route   sourceKey
}

// gatewaysAndRoutes lists the kinds that auth policies and access logs can be for.
func gatewaysAndRoutes() []gateway.Kind {
	return []gateway.Kind{gatewayKind, gateway.Kind(httpRoute), gateway.Kind(grpcRoute)}
}

// attachedTo returns the object that a policy names.
func attachedTo(p v1alpha1.AttachedPolicy) reference {
	return reference{p.Target().Kind, key{Namespace: p.GetNamespace(), Name: string(p.Target().Name)}}
}

// flawOfTarget returns nil if a policy's targetRef is of one of some kinds, in its own namespace.
func flawOfTarget(p v1alpha1.AttachedPolicy, allowed []gateway.Kind) *rejection {
	switch ref := p.Target(); {
	case ref.Group != gateway.GroupName || !slices.Contains(allowed, ref.Kind):
		return rejected(gateway.PolicyReasonInvalid, "spec.targetRef must have the group %s, and one of the kinds %v", gateway.GroupName, allowed)
	case ref.Namespace != nil && string(*ref.Namespace) != p.GetNamespace():
		return rejected(gateway.PolicyReasonInvalid, "spec.targetRef must be in the policy's own namespace")
	default:
		return nil
	}
}

// targetNamedBy returns what a policy stands for, whether or not that exists.
func (o Options) targetNamedBy(p v1alpha1.AttachedPolicy) policyTarget {
	named := attachedTo(p)
	if named.kind != gatewayKind {
		return policyTarget{route: sourceKey{sourceKind(named.kind), named.key}}
	}
	g := &gateway.Gateway{}
	g.Name = named.Name
	return policyTarget{network: o.networkOf(g)}
}

// resolveTarget judges a policy's targetRef, which must be of one of some kinds. The
// target is also returned with TargetNotFound, as what the policy would stand for.
func (s *shared) resolveTarget(ctx context.Context, from view, p v1alpha1.AttachedPolicy, allowed ...gateway.Kind) (policyTarget, *rejection, error) {
	if flaw := flawOfTarget(p, allowed); flaw != nil {
		return policyTarget{}, flaw, nil
	}
	ref, name, target := p.Target(), attachedTo(p).key, s.opts.targetNamedBy(p)
	missing := rejected(gateway.PolicyReasonTargetNotFound, "%s %s does not exist; create it, or correct spec.targetRef", ref.Kind, name)
	if ref.Kind != gatewayKind {
		_, served := from.source(target.route.kind)
		if !served {
			return target, missing, nil
		}
		route, err := from.findSource(ctx, target.route)
		if route == nil {
			return target, missing, err
		}
		return target, nil, nil
	}
	g, err := reconciler.Find[gateway.Gateway](ctx, from, name)
	if g == nil {
		return target, missing, err
	}
	ours, err := from.isOurs(ctx, g)
	if !ours {
		return target, rejected(gateway.PolicyReasonTargetNotFound, "the class %s of Gateway %s is missing, or is not one of %s; correct the class, or spec.targetRef",
			g.Spec.GatewayClassName, name, appnet.ControllerName), err
	}
	return target, nil, nil
}

// oldestFirst returns copies of the objects of a kind, in the order of their precedence.
func oldestFirst[T client.Object](ctx context.Context, from view, list client.ObjectList, opts ...client.ListOption) ([]T, error) {
	err := from.List(ctx, list, opts...)
	if err != nil {
		return nil, fmt.Errorf("reading a %T: %w", list, err)
	}
	items, _ := meta.ExtractList(list) // It is a list.
	all := make([]T, len(items))
	for i, item := range items {
		all[i] = item.(T)
	}
	slices.SortFunc(all, func(a, b T) int {
		return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time),
			cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return all, nil
}
