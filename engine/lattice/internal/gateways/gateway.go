// Package gateways writes the status and the finalizers of Gateways and GatewayClasses.
// It changes nothing in Lattice: a Gateway stands for a service network, but does not create one.
package gateways

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	grant "sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/cluster"
	"github.com/towtank/towtank/engine/lattice/internal/inventory"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/queue"
	"github.com/towtank/towtank/engine/lattice/internal/shared"
)

const supportedProtocols = "Lattice has HTTP, HTTPS, and TLS in the mode Passthrough"

type controller struct {
	*shared.Deps
	events engine.Recorder
	polls  reconciler.States[shared.Poll]
}

// Declare returns the work queue of Gateways.
func Declare(d *shared.Deps) engine.Controller {
	c := &controller{Deps: d, events: d.Env.Events("gateway")}
	watches := []engine.Watch{
		reconciler.Watch(&gateway.Gateway{}, reconciler.OwnKey),
		shared.WatchEdits(&gateway.GatewayClass{}, shared.MapTo(d, &gateway.GatewayList{}, func(class client.Object, g *gateway.Gateway) bool {
			return string(g.Spec.GatewayClassName) == class.GetName()
		})),
		reconciler.Watch(&corev1.Namespace{}, func(ctx context.Context, o client.Object) (keys []reconcile.Request) {
			routes, err := d.Cached.ListOwners(ctx, client.InNamespace(o.GetName()))
			d.LogWatchError(err)
			for _, route := range routes {
				keys = append(keys, parentsOf(ctx, route.Object)...)
			}
			return keys
		}, reconciler.OnUpdate(shared.Relabelled)),
	}
	for _, t := range d.Cached.Owners {
		watches = append(watches, shared.WatchEdits(t.Object, parentsOf))
	}
	if d.Cached.HasGrants {
		watches = append(watches, reconciler.Watch(&grant.ReferenceGrant{}, shared.MapTo(d, &gateway.GatewayList{}, func(changed client.Object, g *gateway.Gateway) bool {
			return certificateNamespaces(g).Has(changed.GetNamespace())
		})))
	}
	return engine.Controller{Name: queue.Gateways, Reconciler: d.Reconciler(queue.Gateways, c.reconcile), Watches: watches}
}

func parentsOf(_ context.Context, route client.Object) (keys []reconcile.Request) {
	for _, ref := range model.NewOwner(route).References() {
		if ref.Kind == model.GatewayKind {
			keys = append(keys, reconcile.Request{NamespacedName: ref.ObjectKey})
		}
	}
	return keys
}

func (c *controller) reconcile(ctx context.Context, key reconcile.Request) (reconciler.Outcome, error) {
	g, err := reconciler.Find[gateway.Gateway](ctx, c.Cached, key.NamespacedName)
	if g == nil {
		c.polls.Forget(key)
		return reconciler.Outcome{}, err
	}
	g = g.DeepCopy()
	needed, routes, err := needsFinalizer(ctx, c.Cached, g)
	if err == nil && !needed && controllerutil.ContainsFinalizer(g, appnet.GatewayFinalizer) {
		needed, _, err = needsFinalizer(ctx, c.Live, g)
		if needed {
			err = shared.ErrStaleCache
		}
	}
	if err == nil {
		err = c.SetFinalizer(ctx, g, appnet.GatewayFinalizer, needed)
	}
	if err != nil || !needed {
		return reconciler.Outcome{}, err
	}
	if g.DeletionTimestamp != nil {
		c.events.Event(g, corev1.EventTypeWarning, "InUse", fmt.Sprintf("the Gateway is deleted once no route names it; delete or change %s", routes[0]))
	}

	var network api.Network
	missing := c.Inventory.CheckSynced(queue.Gateways, key)
	if errors.Is(missing, inventory.ErrNotSynced) {
		return shared.After(shared.BlockedPoll), nil
	}
	if missing == nil {
		network, missing = api.PickNetwork(c.Inventory.Networks(), c.Opts.NetworkOf(g.Name))
	}
	delay := c.NextDriftCheck()
	poll := c.polls.Get(key)
	var problem *model.Problem
	if missing == nil {
		*poll = shared.Poll{}
		c.Inventory.WakeOnChange(queue.Gateways, key, 2*c.DriftInterval())
	} else {
		problem = model.Problemf(engine.ProblemOf(missing, model.ReasonPending).Reason, "%v", missing)
		c.Inventory.WakeOnChange(queue.Gateways, key, poll.Last)
		delay = poll.Next(shared.BlockedPoll)
	}
	return shared.After(delay), c.writeStatus(ctx, g, routes, network, problem)
}

// needsFinalizer reports whether a Gateway is this controller's and, if it is being deleted, still has routes.
func needsFinalizer(ctx context.Context, from cluster.Reader, g *gateway.Gateway) (needed bool, routes []*model.Owner, err error) {
	if managed, err := from.ManagesGateway(ctx, g); !managed {
		return false, nil, err
	}
	routes, err = from.OwnersReferringTo(ctx, model.RefTo(model.GatewayKind, g))
	return g.DeletionTimestamp == nil || len(routes) > 0, routes, err
}

// writeStatus writes a Gateway's status, given its service network or, in notProgrammed, the reason why it has no network.
func (c *controller) writeStatus(ctx context.Context, g *gateway.Gateway, routes []*model.Owner, network api.Network, notProgrammed *model.Problem) error {
	attached, address, err := c.countRoutes(ctx, g, routes)
	if err != nil {
		return err
	}
	var grants []*grant.ReferenceGrant
	for _, namespace := range sets.List(certificateNamespaces(g)) {
		found, err := c.Cached.Grants(ctx, namespace)
		if err != nil {
			return err
		}
		grants = append(grants, found...)
	}
	accepted := acceptedCondition(g)
	if accepted.Status == metav1.ConditionFalse {
		notProgrammed = model.Problemf(gateway.GatewayReasonInvalid, "%s", accepted.Message)
	}
	return c.PatchStatus(ctx, g, func() {
		c.Env.SetCondition(&g.Status.Conditions, accepted)
		c.Env.SetCondition(&g.Status.Conditions, shared.Condition(g, gateway.GatewayConditionProgrammed, notProgrammed, "aws-service-network-arn: "+network.ARN))
		g.Status.Addresses = nil
		if address != "" {
			g.Status.Addresses = []gateway.GatewayStatusAddress{{Type: new(gateway.HostnameAddressType), Value: address}}
		}
		var listeners []gateway.ListenerStatus
		for _, l := range g.Spec.Listeners {
			listeners = append(listeners, c.listenerStatus(g, l, attached[l.Name], notProgrammed, grants))
		}
		g.Status.Listeners = listeners
	})
}

// acceptedCondition is true as long as Lattice supports the protocol of some listener.
func acceptedCondition(g *gateway.Gateway) metav1.Condition {
	var unsupported []string
	for _, l := range g.Spec.Listeners {
		if model.ProtocolOf(l) == "" {
			unsupported = append(unsupported, string(l.Name))
		}
	}
	var problem *model.Problem
	if len(unsupported) > 0 {
		problem = model.Problemf(gateway.GatewayReasonListenersNotValid, "%s; change or remove these listeners: %s", supportedProtocols, strings.Join(unsupported, ", "))
	}
	accepted := shared.Condition(g, gateway.GatewayConditionAccepted, problem, appnet.ControllerName)
	if len(unsupported) < len(g.Spec.Listeners) {
		accepted.Status = metav1.ConditionTrue
	}
	return accepted
}

// countRoutes counts each listener's routes. The address is the DNS name of the first route that has one.
func (c *controller) countRoutes(ctx context.Context, g *gateway.Gateway, routes []*model.Owner) (counts map[gateway.SectionName]int32, address string, err error) {
	counts = map[gateway.SectionName]int32{}
	for _, route := range routes {
		listeners := sets.New[gateway.SectionName]()
		for _, ref := range route.ParentRefs {
			if parent, isGateway := route.Parent(ref); !isGateway || parent != model.RefTo(model.GatewayKind, g) || route.Deleting() {
				continue
			}
			attachment, err := c.Cached.Attach(ctx, route, ref, g)
			if err != nil {
				return nil, "", err
			}
			for _, l := range attachment.Listeners {
				listeners.Insert(l.Name)
			}
		}
		for name := range listeners {
			counts[name]++
			address = cmp.Or(address, route.Annotation(appnet.AssignedDomain))
		}
	}
	return counts, address, nil
}

func (c *controller) listenerStatus(g *gateway.Gateway, l gateway.Listener, routes int32, gatewayProblem *model.Problem, grants []*grant.ReferenceGrant) gateway.ListenerStatus {
	status := gateway.ListenerStatus{Name: l.Name, AttachedRoutes: routes, SupportedKinds: []gateway.RouteGroupKind{}}
	if i := slices.IndexFunc(g.Status.Listeners, func(s gateway.ListenerStatus) bool { return s.Name == l.Name }); i >= 0 {
		status.Conditions = slices.Clone(g.Status.Listeners[i].Conditions)
	}
	kinds, validKinds := model.RouteKindsOf(l)
	for _, kind := range kinds {
		status.SupportedKinds = append(status.SupportedKinds, gateway.RouteGroupKind{Group: new(gateway.Group(gateway.GroupName)), Kind: kind})
	}

	var notAccepted, unresolved, notProgrammed *model.Problem
	switch {
	case model.ProtocolOf(l) != "":
	case l.Protocol == gateway.TLSProtocolType:
		notAccepted = model.Problemf(gateway.ListenerReasonUnsupportedValue, "%s; set tls.mode to Passthrough, or use HTTPS", supportedProtocols)
	default:
		notAccepted = model.Problemf(gateway.ListenerReasonUnsupportedProtocol, supportedProtocols)
	}
	forbidden := slices.DeleteFunc(crossNamespaceCertificates(g, l), func(ref gateway.SecretObjectReference) bool {
		to := model.NewRef(ptr.Deref(ref.Kind, "Secret"), string(*ref.Namespace), ref.Name)
		return model.Granted(grants, model.RefTo(model.GatewayKind, g), to, ptr.Deref(ref.Group, ""))
	})
	switch {
	case !validKinds:
		unresolved = model.Problemf(gateway.ListenerReasonInvalidRouteKinds, "HTTP takes HTTPRoutes, HTTPS also GRPCRoutes, and TLS takes TLSRoutes; correct allowedRoutes.kinds")
	case c.Opts.FollowSpec && len(forbidden) > 0:
		unresolved = model.Problemf(gateway.ListenerReasonRefNotPermitted,
			"no ReferenceGrant in namespace %s lets this Gateway use %s; create one, or change tls.certificateRefs. The listener still serves, as Lattice takes its certificates from ACM",
			*forbidden[0].Namespace, forbidden[0].Name)
	}
	switch {
	case len(kinds) == 0:
		notProgrammed = model.Problemf(gateway.ListenerReasonInvalid, "The listener takes no route")
	case gatewayProblem != nil:
		notProgrammed = model.Problemf(gateway.ListenerReasonPending, "%s", gatewayProblem.Message)
	}
	c.Env.SetCondition(&status.Conditions, shared.Condition(g, gateway.ListenerConditionAccepted, notAccepted, ""))
	c.Env.SetCondition(&status.Conditions, shared.Condition(g, gateway.ListenerConditionResolvedRefs, unresolved, ""))
	c.Env.SetCondition(&status.Conditions, shared.Condition(g, gateway.ListenerConditionProgrammed, notProgrammed, ""))
	return status
}

// crossNamespaceCertificates returns a listener's references to certificates in other namespaces. What they name is never read.
func crossNamespaceCertificates(g *gateway.Gateway, l gateway.Listener) []gateway.SecretObjectReference {
	if model.TLSMode(l) != gateway.TLSModeTerminate {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(l.TLS.CertificateRefs), func(ref gateway.SecretObjectReference) bool {
		return ref.Namespace == nil || string(*ref.Namespace) == g.Namespace
	})
}

// certificateNamespaces returns the other namespaces in which a Gateway names certificates.
func certificateNamespaces(g *gateway.Gateway) sets.Set[string] {
	namespaces := sets.New[string]()
	for _, l := range g.Spec.Listeners {
		for _, ref := range crossNamespaceCertificates(g, l) {
			namespaces.Insert(string(*ref.Namespace))
		}
	}
	return namespaces
}
