package lattice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// gateways reports on Gateways. One stands for a service network, but creates none.
type gateways struct {
	*shared
	events engine.Recorder
	reconciler.States[backoff]
}

func newGateways(s *shared) *gateways { return &gateways{shared: s, events: s.env.Events("gateway")} }

func (r *gateways) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	g, err := reconciler.Find[gateway.Gateway](ctx, r.cached, req.NamespacedName)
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
	self, pause := waiter{gatewayQueue, req}, r.Get(req)
	var found network
	missing := r.inventory.open(self)
	if errors.Is(missing, errUnsurveyed) {
		return reconciler.PollAfter(obstaclePoll), nil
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
	grants, err := r.cached.certificateGrants(ctx, g)
	if err != nil {
		return reconcile.Result{}, err
	}
	accepted := acceptance(g)
	if accepted.Status == metav1.ConditionFalse {
		programmed = condition(g, gateway.GatewayConditionProgrammed, false, gateway.GatewayReasonInvalid, accepted.Message)
	}
	return reconciler.PollAfter(again), r.patchStatus(ctx, g, func() {
		r.env.SetCondition(&g.Status.Conditions, accepted)
		r.env.SetCondition(&g.Status.Conditions, programmed)
		if g.Status.Addresses = nil; address != "" {
			g.Status.Addresses = []gateway.GatewayStatusAddress{{Type: new(gateway.HostnameAddressType), Value: address}}
		}
		var listeners []gateway.ListenerStatus
		for _, l := range g.Spec.Listeners {
			listeners = append(listeners, r.listenerStatus(g, l, attached[l.Name], programmed, grants))
		}
		g.Status.Listeners = listeners
	})
}

// acceptance is true as long as Lattice has a match for some listener.
func acceptance(g *gateway.Gateway) metav1.Condition {
	var refused []string
	for _, l := range g.Spec.Listeners {
		if protocolOf(l) == "" {
			refused = append(refused, string(l.Name))
		}
	}
	if len(refused) == 0 {
		return condition(g, gateway.GatewayConditionAccepted, true, gateway.GatewayReasonAccepted, appnet.ControllerName)
	}
	message := fmt.Sprintf("%s; change or remove these listeners: %s", supportedProtocols, strings.Join(refused, ", "))
	return condition(g, gateway.GatewayConditionAccepted, len(refused) < len(g.Spec.Listeners), gateway.GatewayReasonListenersNotValid, message)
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
