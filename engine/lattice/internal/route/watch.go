package route

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	grant "sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	externaldns "github.com/towtank/towtank/engine/api/externaldns/v1alpha1"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/shared"
)

func (c *controller) watches() []engine.Watch {
	all := []engine.Watch{
		shared.WatchEdits(&gateway.Gateway{}, c.referringTo(model.GatewayKind)),
		shared.WatchEdits(&gateway.GatewayClass{}, c.routesOfClass),
		reconciler.Watch(&corev1.Namespace{}, func(ctx context.Context, o client.Object) []reconcile.Request {
			return c.keysOf(c.Cached.ListOwners(ctx, client.InNamespace(o.GetName())))
		}, reconciler.OnUpdate(shared.Relabelled)),
		reconciler.Watch(&corev1.Service{}, c.referringTo(model.ServiceKind), reconciler.OnUpdate(func(old, object client.Object) bool {
			a, b := old.(*corev1.Service).Spec, object.(*corev1.Service).Spec
			return !slices.Equal(a.IPFamilies, b.IPFamilies) || (len(a.Selector) == 0) != (len(b.Selector) == 0) ||
				!slices.EqualFunc(a.Ports, b.Ports, func(x, y corev1.ServicePort) bool { return x.Port == y.Port && x.Protocol == y.Protocol })
		})),
		reconciler.Watch(&discoveryv1.EndpointSlice{}, c.dependingOnSlice, reconciler.OnUpdate(func(old, object client.Object) bool {
			isEmpty := func(o client.Object) bool { return len(o.(*discoveryv1.EndpointSlice).Endpoints) == 0 }
			return shared.Relabelled(old, object) || isEmpty(old) != isEmpty(object)
		})),
	}
	for _, t := range c.Cached.Owners {
		ownKey := func(_ context.Context, o client.Object) []reconcile.Request {
			return []reconcile.Request{model.RefTo(t.Kind, o).Request()}
		}
		all = append(all, reconciler.Watch(t.Object, ownKey, reconciler.OnUpdate(func(old, object client.Object) bool {
			// A key that has found the cache stale may be waiting for our own write.
			return changedByOthers(old, object) || c.states.Get(model.RefTo(t.Kind, object).Request()).awaitsCache.Load()
		})))
	}
	withBackendsInNamespace := func(ctx context.Context, o client.Object) []reconcile.Request {
		return c.keysOf(c.Cached.OwnersReferringTo(ctx, model.BackendsIn(o.GetNamespace())))
	}
	addIf := func(served bool, w engine.Watch) {
		if served {
			all = append(all, w)
		}
	}
	addIf(c.Cached.HasImports, shared.WatchEdits(&v1alpha1.ServiceImport{}, c.referringTo(model.ImportKind)))
	addIf(c.Cached.HasGroupPolicies, shared.WatchEdits(&v1alpha1.TargetGroupPolicy{}, withBackendsInNamespace))
	addIf(c.Cached.HasAuthPolicies, reconciler.Watch(&v1alpha1.IAMAuthPolicy{}, c.protectedBy))
	addIf(c.Cached.HasGrants, reconciler.Watch(&grant.ReferenceGrant{}, withBackendsInNamespace))
	addIf(c.Cached.HasDNSEndpoints, shared.WatchEdits(&externaldns.DNSEndpoint{}, c.controllingRoute))
	return all
}

// changedByOthers is false for this controller's own writes, and true for others' edits, including edits that undo our writes.
func changedByOthers(old, object client.Object) bool {
	annotations := func(o client.Object) map[string]string {
		annotations := maps.Clone(o.GetAnnotations())
		for _, ours := range []string{appnet.AssignedDomain, appnet.ServiceARN} {
			if old.GetAnnotations()[ours] == "" {
				delete(annotations, ours)
			}
		}
		return annotations
	}
	return old.GetGeneration() != object.GetGeneration() || !maps.Equal(annotations(old), annotations(object)) ||
		len(object.GetFinalizers()) < len(old.GetFinalizers()) || len(model.NewOwner(object).OurStatuses()) < len(model.NewOwner(old).OurStatuses())
}

func (c *controller) keysOf(owners []*model.Owner, err error) (keys []reconcile.Request) {
	c.LogWatchError(err)
	for _, o := range owners {
		keys = append(keys, o.Request())
	}
	return keys
}

func (c *controller) referringTo(kind gateway.Kind) handler.MapFunc {
	return func(ctx context.Context, o client.Object) []reconcile.Request {
		return c.keysOf(c.Cached.OwnersReferringTo(ctx, model.RefTo(kind, o)))
	}
}

func (c *controller) routesOfClass(ctx context.Context, class client.Object) (keys []reconcile.Request) {
	names, err := c.Cached.GatewaysOfClass(ctx, class.GetName())
	c.LogWatchError(err)
	for _, name := range names {
		keys = append(keys, c.keysOf(c.Cached.OwnersReferringTo(ctx, model.Ref{Kind: model.GatewayKind, ObjectKey: name}))...)
	}
	return keys
}

// protectedBy returns the route that an IAMAuthPolicy names, or the routes of its Gateway.
func (c *controller) protectedBy(ctx context.Context, policy client.Object) []reconcile.Request {
	target := model.TargetOf(policy.(*v1alpha1.IAMAuthPolicy))
	if target.Kind == model.GatewayKind {
		return c.keysOf(c.Cached.OwnersReferringTo(ctx, target))
	}
	return []reconcile.Request{target.Request()}
}

// dependingOnSlice returns the routes and ServiceExports that use the slice's Service, if only its EndpointSlices show that Service's IP family.
func (c *controller) dependingOnSlice(ctx context.Context, slice client.Object) []reconcile.Request {
	name := model.NewRef(model.ServiceKind, slice.GetNamespace(), slice.GetLabels()[discoveryv1.LabelServiceName])
	service, err := reconciler.Find[corev1.Service](ctx, c.Cached, name.ObjectKey)
	if service == nil || !model.HasOnlySlices(service) {
		c.LogWatchError(err)
		return nil
	}
	return c.keysOf(c.Cached.OwnersReferringTo(ctx, name))
}

func (c *controller) controllingRoute(_ context.Context, o client.Object) []reconcile.Request {
	ref := metav1.GetControllerOf(o)
	if ref == nil || !c.Cached.Serves(gateway.Kind(ref.Kind)) {
		return nil
	}
	return []reconcile.Request{model.NewRef(gateway.Kind(ref.Kind), o.GetNamespace(), ref.Name).Request()}
}
