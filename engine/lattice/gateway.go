package lattice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/internal/kit"
)

// gateways reports on Gateways. One stands for a service network, but creates none.
type gateways struct {
	*shared
	events engine.Recorder
	kit.Memories[backoff]
}

func newGateways(s *shared) *gateways { return &gateways{shared: s, events: s.env.Events("gateway")} }

func (r *gateways) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	g, err := kit.Find[gateway.Gateway](ctx, r.cached, req.NamespacedName)
	if g == nil {
		r.Forget(req)
		return reconcile.Result{}, err
	}
	g = g.DeepCopy()
	needed, routes, err := r.isNeeded(ctx, r.cached, g)
	if err == nil && !needed && controllerutil.ContainsFinalizer(g, appnet.GatewayFinalizer) {
		if needed, _, err = r.isNeeded(ctx, r.live, g); needed {
			err = errCacheBehind
		}
	}
	if err == nil {
		err = r.hold(ctx, g, appnet.GatewayFinalizer, needed)
	}
	if err != nil || !needed {
		return ending(reconcile.Result{}, err)
	}
	if g.DeletionTimestamp != nil {
		r.events.Event(g, corev1.EventTypeWarning, "InUse", fmt.Sprintf("the Gateway is deleted once no route names it; delete or change %s", routes[0]))
	}
	return ending(r.report(ctx, req, g, routes))
}

// isNeeded reports whether a Gateway is ours and, if it is being deleted, still has routes.
func (r *gateways) isNeeded(ctx context.Context, from view, g *gateway.Gateway) (needed bool, routes []*source, err error) {
	if ours, err := from.isOurs(ctx, g); !ours {
		return false, nil, err
	}
	routes, err = from.referring(ctx, reference{gatewayKind, client.ObjectKeyFromObject(g)})
	return g.DeletionTimestamp == nil || len(routes) > 0, routes, err
}

func (r *gateways) report(ctx context.Context, req reconcile.Request, g *gateway.Gateway, routes []*source) (reconcile.Result, error) {
	self, pause := waiter{gatewayQueue, req}, r.Recall(req)
	var found network
	missing := r.inventory.open(self)
	if errors.Is(missing, errUnsurveyed) {
		return kit.Later(obstaclePoll), nil
	} else if missing == nil {
		found, missing = pickNetwork(r.inventory.listNetworks(), r.opts.networkOf(g))
	}
	again, programmed := r.driftDue(), condition(g, gateway.GatewayConditionProgrammed, true, gateway.GatewayReasonProgrammed, "aws-service-network-arn: "+found.arn)
	if missing == nil {
		pause.reset()
		r.inventory.await(self, 2*r.opts.driftInterval())
	} else {
		programmed = condition(g, gateway.GatewayConditionProgrammed, false, engine.ProblemOf(missing, string(gateway.GatewayReasonPending)).Reason, missing.Error())
		r.inventory.await(self, pause.last)
		again = pause.next(obstaclePoll)
	}
	attached, address, err := r.attachments(ctx, g, routes)
	if err != nil {
		return reconcile.Result{}, err
	}
	return kit.Later(again), r.patchStatus(ctx, g, func() {
		r.env.SetCondition(&g.Status.Conditions, condition(g, gateway.GatewayConditionAccepted, true, gateway.GatewayReasonAccepted, appnet.ControllerName))
		r.env.SetCondition(&g.Status.Conditions, programmed)
		if g.Status.Addresses = nil; address != "" {
			g.Status.Addresses = []gateway.GatewayStatusAddress{{Type: new(gateway.HostnameAddressType), Value: address}}
		}
		var listeners []gateway.ListenerStatus
		for _, l := range g.Spec.Listeners {
			listeners = append(listeners, r.listenerStatus(g, l, attached[l.Name], programmed))
		}
		g.Status.Listeners = listeners
	})
}

// attachments counts each listener's routes, and returns the name that is assigned to the first that has one.
func (r *gateways) attachments(ctx context.Context, g *gateway.Gateway, routes []*source) (counts map[gateway.SectionName]int32, address string, err error) {
	counts = map[gateway.SectionName]int32{}
	for _, route := range routes {
		listeners := sets.New[gateway.SectionName]()
		for _, ref := range route.parentRefs {
			if parent, isGateway := route.parent(ref); !isGateway || parent != client.ObjectKeyFromObject(g) || route.deleting() {
				continue
			}
			a, err := r.cached.attach(ctx, route, ref, g)
			if err != nil {
				return nil, "", err
			}
			for _, l := range a.listeners {
				listeners.Insert(l.Name)
			}
		}
		for name := range listeners {
			counts[name]++
			address = cmp.Or(address, route.annotation(appnet.AssignedDomain))
		}
	}
	return counts, address, nil
}

func (r *gateways) listenerStatus(g *gateway.Gateway, l gateway.Listener, routes int32, network metav1.Condition) gateway.ListenerStatus {
	status := gateway.ListenerStatus{Name: l.Name, AttachedRoutes: routes, SupportedKinds: []gateway.RouteGroupKind{}}
	if i := slices.IndexFunc(g.Status.Listeners, func(s gateway.ListenerStatus) bool { return s.Name == l.Name }); i >= 0 {
		status.Conditions = slices.Clone(g.Status.Listeners[i].Conditions)
	}
	taken, valid := kindsOf(l)
	for _, kind := range taken {
		status.SupportedKinds = append(status.SupportedKinds, gateway.RouteGroupKind{Group: new(gateway.Group(gateway.GroupName)), Kind: gateway.Kind(kind)})
	}
	set := func(kind gateway.ListenerConditionType, holds bool, otherwise gateway.ListenerConditionReason, message string) {
		if holds {
			otherwise, message = gateway.ListenerConditionReason(kind), ""
		}
		r.env.SetCondition(&status.Conditions, condition(g, kind, holds, otherwise, message))
	}
	set(gateway.ListenerConditionAccepted, protocolOf(l) != "", gateway.ListenerReasonUnsupportedProtocol, "Lattice has HTTP, HTTPS, and TLS in the mode Passthrough")
	set(gateway.ListenerConditionResolvedRefs, valid, gateway.ListenerReasonInvalidRouteKinds, "HTTP takes HTTPRoutes, HTTPS also GRPCRoutes, and TLS takes TLSRoutes; correct allowedRoutes.kinds")
	if len(taken) == 0 {
		set(gateway.ListenerConditionProgrammed, false, gateway.ListenerReasonInvalid, "The listener takes no route")
	} else {
		set(gateway.ListenerConditionProgrammed, network.Status == metav1.ConditionTrue, gateway.ListenerReasonPending, network.Message)
	}
	return status
}
