package lattice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/pkg/features"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// classes accepts GatewayClasses, and holds one while a Gateway names it: without
// its class a route is nobody's, and loses its service.
type classes struct{ *shared }

func (r classes) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	class, err := reconciler.Find[gateway.GatewayClass](ctx, r.cached, req.NamespacedName)
	if class == nil || class.Spec.ControllerName != appnet.ControllerName {
		return reconcile.Result{}, err
	}
	class = class.DeepCopy()
	const finalizer = gateway.GatewayClassFinalizerGatewaysExist
	users, err := r.cached.gatewaysOf(ctx, class.Name)
	var result reconcile.Result
	if err == nil && len(users) == 0 && controllerutil.ContainsFinalizer(class, finalizer) {
		users, err = r.live.gatewaysOf(ctx, class.Name)
		result = reconciler.PollAfter(cacheRetry) // The cache may never see the Gateway that it lacks.
	}
	if err == nil {
		err = r.hold(ctx, class, finalizer, len(users) > 0)
	}
	if err != nil || class.DeletionTimestamp != nil && len(users) == 0 {
		return ending(result, err)
	}
	if class.DeletionTimestamp != nil {
		r.env.Events("gatewayclass").Event(class, corev1.EventTypeWarning, "InUse", fmt.Sprintf("the class is deleted once no Gateway names it; delete Gateway %s", users[0]))
	}
	return ending(result, r.patchStatus(ctx, class, func() {
		r.env.SetCondition(&class.Status.Conditions, condition(class, gateway.GatewayClassConditionStatusAccepted, true, gateway.GatewayClassReasonAccepted, "Accepted"))
		class.Status.SupportedFeatures = r.cached.supportedFeatures()
	}))
}

// supportedFeatures names the core features whose kinds are served, in the order that Gateway API requires.
func (k kinds) supportedFeatures() (supported []gateway.SupportedFeature) {
	names := []features.FeatureName{features.SupportGateway}
	if k.grants {
		names = append(names, features.SupportReferenceGrant)
	}
	for _, t := range k.sources {
		if t.kind != serviceExport {
			names = append(names, features.FeatureName(t.kind)) // A route's core feature has the name of its kind.
		}
	}
	slices.Sort(names)
	for _, name := range names {
		supported = append(supported, gateway.SupportedFeature{Name: gateway.FeatureName(name)})
	}
	return supported
}

// gatewaysOf returns a class's in order.
func (v view) gatewaysOf(ctx context.Context, class string) (names []key, err error) {
	var all gateway.GatewayList
	if err := v.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing Gateways: %w", err)
	}
	for i, g := range all.Items {
		if string(g.Spec.GatewayClassName) == class {
			names = append(names, client.ObjectKeyFromObject(&all.Items[i]))
		}
	}
	slices.SortFunc(names, func(a, b key) int { return cmp.Compare(a.String(), b.String()) })
	return names, nil
}
