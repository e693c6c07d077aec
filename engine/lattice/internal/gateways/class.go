package gateways

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/pkg/features"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/lattice/internal/cluster"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/queue"
	"github.com/towtank/towtank/engine/lattice/internal/shared"
)

// classController accepts GatewayClasses. It keeps a finalizer on one while a Gateway names it,
// because a route whose class has gone belongs to no controller, and loses its Lattice service.
type classController struct{ *shared.Deps }

// DeclareClasses returns the work queue of GatewayClasses.
func DeclareClasses(d *shared.Deps) engine.Controller {
	return engine.Controller{Name: queue.GatewayClasses, Reconciler: d.Reconciler(queue.GatewayClasses, classController{d}.reconcile), Watches: []engine.Watch{
		reconciler.Watch(&gateway.GatewayClass{}, reconciler.OwnKey),
		shared.WatchEdits(&gateway.Gateway{}, func(_ context.Context, o client.Object) []reconcile.Request {
			return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: string(o.(*gateway.Gateway).Spec.GatewayClassName)}}}
		}),
	}}
}

func (c classController) reconcile(ctx context.Context, key reconcile.Request) (outcome reconciler.Outcome, err error) {
	class, err := reconciler.Find[gateway.GatewayClass](ctx, c.Cached, key.NamespacedName)
	if class == nil || class.Spec.ControllerName != appnet.ControllerName {
		return outcome, err
	}
	class = class.DeepCopy()
	const finalizer = gateway.GatewayClassFinalizerGatewaysExist
	users, err := c.Cached.GatewaysOfClass(ctx, class.Name)
	if err == nil && len(users) == 0 && controllerutil.ContainsFinalizer(class, finalizer) {
		users, err = c.Live.GatewaysOfClass(ctx, class.Name)
		outcome = shared.After(shared.TransitionPoll) // A Gateway that the cache lacks may be deleted without any event.
	}
	if err == nil {
		err = c.SetFinalizer(ctx, class, finalizer, len(users) > 0)
	}
	if err != nil || class.DeletionTimestamp != nil && len(users) == 0 {
		return outcome, err
	}
	if class.DeletionTimestamp != nil {
		c.Env.Events("gatewayclass").Event(class, corev1.EventTypeWarning, "InUse", fmt.Sprintf("the class is deleted once no Gateway names it; delete Gateway %s", users[0]))
	}
	return outcome, c.PatchStatus(ctx, class, func() {
		c.Env.SetCondition(&class.Status.Conditions, shared.Condition(class, gateway.GatewayClassConditionStatusAccepted, nil, "Accepted"))
		class.Status.SupportedFeatures = supportedFeatures(c.Cached.Kinds)
	})
}

// supportedFeatures names the core features whose kinds are served, in the order that Gateway API requires.
func supportedFeatures(kinds cluster.Kinds) (supported []gateway.SupportedFeature) {
	names := []features.FeatureName{features.SupportGateway}
	if kinds.HasGrants {
		names = append(names, features.SupportReferenceGrant)
	}
	for _, t := range kinds.Owners {
		if t.Kind != model.ExportKind {
			names = append(names, features.FeatureName(t.Kind)) // A route's core feature has the name of its kind.
		}
	}
	slices.Sort(names)
	for _, name := range names {
		supported = append(supported, gateway.SupportedFeature{Name: gateway.FeatureName(name)})
	}
	return supported
}
