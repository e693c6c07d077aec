package lattice

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	grant "sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	externaldns "github.com/towtank/towtank/engine/api/externaldns/v1alpha1"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// triggers maps changes in the cluster to the keys that they concern.
type triggers struct{ *shared }

// edited leaves out changes of the status.
func edited(old, object client.Object) bool {
	return old.GetGeneration() != object.GetGeneration() || !maps.Equal(old.GetAnnotations(), object.GetAnnotations()) ||
		!old.GetDeletionTimestamp().Equal(object.GetDeletionTimestamp())
}

func relabelled(old, object client.Object) bool {
	return !maps.Equal(old.GetLabels(), object.GetLabels())
}

// sourceChanged leaves out our own writes, and passes those that undo them.
func sourceChanged(old, object client.Object) bool {
	theirs := func(o client.Object) map[string]string {
		annotations := maps.Clone(o.GetAnnotations())
		for _, ours := range []string{appnet.AssignedDomain, appnet.ServiceARN} {
			if old.GetAnnotations()[ours] == "" {
				delete(annotations, ours)
			}
		}
		return annotations
	}
	entries := func(o client.Object) int {
		return len(slices.DeleteFunc(slices.Clone(ptr.Deref(sourceOf(o).status, gateway.RouteStatus{}).Parents), func(p gateway.RouteParentStatus) bool { return !isOurEntry(p) }))
	}
	return old.GetGeneration() != object.GetGeneration() || !maps.Equal(theirs(old), theirs(object)) ||
		len(object.GetFinalizers()) < len(old.GetFinalizers()) || entries(object) < entries(old)
}

func (t triggers) logged(err error) {
	if err != nil {
		t.env.Log.Error(err, "mapping an event to keys; their timers will cover for it")
	}
}

func (t triggers) requests(found []*source, err error) (keys []reconcile.Request) {
	t.logged(err)
	for _, s := range found {
		keys = append(keys, s.request())
	}
	return keys
}

func (t triggers) referring(to func(client.Object) reference) handler.MapFunc {
	return func(ctx context.Context, o client.Object) []reconcile.Request {
		return t.requests(t.cached.referring(ctx, to(o)))
	}
}

func as(kind gateway.Kind) func(client.Object) reference {
	return func(o client.Object) reference { return reference{kind, client.ObjectKeyFromObject(o)} }
}

func (t triggers) gatewaysOf(ctx context.Context, class client.Object) (keys []reconcile.Request) {
	names, err := t.cached.gatewaysOf(ctx, class.GetName())
	t.logged(err)
	for _, name := range names {
		keys = append(keys, reconcile.Request{NamespacedName: name})
	}
	return keys
}

func (t triggers) sources() []engine.Watch {
	inNamespace := t.referring(func(o client.Object) reference { return backendsIn(o.GetNamespace()) })
	all := []engine.Watch{
		reconciler.Watch(&gateway.Gateway{}, t.referring(as(gatewayKind)), reconciler.OnUpdate(edited)),
		reconciler.Watch(&gateway.GatewayClass{}, func(ctx context.Context, class client.Object) (keys []reconcile.Request) {
			for _, g := range t.gatewaysOf(ctx, class) {
				keys = append(keys, t.requests(t.cached.referring(ctx, reference{gatewayKind, g.NamespacedName}))...)
			}
			return keys
		}, reconciler.OnUpdate(edited)),
		reconciler.Watch(&corev1.Namespace{}, func(ctx context.Context, o client.Object) []reconcile.Request {
			return t.requests(t.cached.listSources(ctx, client.InNamespace(o.GetName())))
		}, reconciler.OnUpdate(relabelled)),
		reconciler.Watch(&corev1.Service{}, t.referring(as(serviceKind)), reconciler.OnUpdate(func(old, object client.Object) bool {
			a, b := old.(*corev1.Service).Spec, object.(*corev1.Service).Spec
			return !slices.Equal(a.IPFamilies, b.IPFamilies) || (len(a.Selector) == 0) != (len(b.Selector) == 0) ||
				!slices.EqualFunc(a.Ports, b.Ports, func(x, y corev1.ServicePort) bool { return x.Port == y.Port && x.Protocol == y.Protocol })
		})),
		reconciler.Watch(&discoveryv1.EndpointSlice{}, t.judgedBySlice, reconciler.OnUpdate(func(old, object client.Object) bool {
			isEmpty := func(o client.Object) bool { return len(o.(*discoveryv1.EndpointSlice).Endpoints) == 0 }
			return relabelled(old, object) || isEmpty(old) != isEmpty(object)
		})),
	}
	for _, s := range t.cached.sources {
		request := func(o client.Object) reconcile.Request {
			return sourceKey{s.kind, client.ObjectKeyFromObject(o)}.request()
		}
		keys := func(_ context.Context, o client.Object) []reconcile.Request { return []reconcile.Request{request(o)} }
		all = append(all, reconciler.Watch(s.object, keys, reconciler.OnUpdate(func(old, object client.Object) bool {
			_, waits := t.cacheWaits.Load(request(object)) // Then even our own write is what it waits for.
			return waits || sourceChanged(old, object)
		})))
	}
	optional := func(served bool, w engine.Watch) {
		if served {
			all = append(all, w)
		}
	}
	optional(t.cached.imports, reconciler.Watch(&v1alpha1.ServiceImport{}, t.referring(as(importKind)), reconciler.OnUpdate(edited)))
	optional(t.cached.policies, reconciler.Watch(&v1alpha1.TargetGroupPolicy{}, inNamespace, reconciler.OnUpdate(edited)))
	optional(t.cached.authPolicies, reconciler.Watch(&v1alpha1.IAMAuthPolicy{}, t.protectedBy))
	optional(t.cached.grants, reconciler.Watch(&grant.ReferenceGrant{}, inNamespace))
	optional(t.cached.dns, reconciler.Watch(&externaldns.DNSEndpoint{}, func(_ context.Context, o client.Object) []reconcile.Request {
		owner := ptr.Deref(metav1.GetControllerOf(o), metav1.OwnerReference{})
		if _, isSource := t.cached.source(sourceKind(owner.Kind)); !isSource {
			return nil
		}
		return []reconcile.Request{sourceKey{sourceKind(owner.Kind), key{Namespace: o.GetNamespace(), Name: owner.Name}}.request()}
	}, reconciler.OnUpdate(edited)))
	return all
}

// protectedBy returns the route that a policy names, or the routes of its Gateway.
func (t triggers) protectedBy(ctx context.Context, policy client.Object) []reconcile.Request {
	target := attachedTo(policy.(*v1alpha1.IAMAuthPolicy))
	if target.kind == gatewayKind {
		return t.requests(t.cached.referring(ctx, target))
	}
	return []reconcile.Request{sourceKey{sourceKind(target.kind), target.key}.request()}
}

// judgedBySlice returns the sources of a Service whose IP family only its slices tell.
func (t triggers) judgedBySlice(ctx context.Context, slice client.Object) []reconcile.Request {
	name := key{Namespace: slice.GetNamespace(), Name: slice.GetLabels()[discoveryv1.LabelServiceName]}
	service, err := reconciler.Find[corev1.Service](ctx, t.cached, name)
	if service == nil || !hasOnlySlices(service) {
		t.logged(err)
		return nil
	}
	return t.requests(t.cached.referring(ctx, reference{serviceKind, name}))
}

func containersReadinessChanged(old, object client.Object) bool {
	return membership.ConditionTrue(old.(*corev1.Pod), corev1.ContainersReady) != membership.ConditionTrue(object.(*corev1.Pod), corev1.ContainersReady)
}

func (t triggers) targets() []engine.Watch {
	groups := func(test func(service key) bool) (keys []reconcile.Request) {
		for _, g := range t.inventory.findGroups(func(g group) bool { return g.ours }) {
			if test(g.backend.service) {
				keys = append(keys, g.request())
			}
		}
		return keys
	}
	named := func(name func(client.Object) string) handler.MapFunc {
		return func(_ context.Context, o client.Object) []reconcile.Request {
			return groups(func(service key) bool { return service == key{Namespace: o.GetNamespace(), Name: name(o)} })
		}
	}
	return []engine.Watch{
		reconciler.Watch(&corev1.Service{}, named(client.Object.GetName)),
		reconciler.Watch(&discoveryv1.EndpointSlice{}, named(func(o client.Object) string { return o.GetLabels()[discoveryv1.LabelServiceName] })),
		// No slice changes for a pod that another gate keeps unready.
		reconciler.Watch(&corev1.Pod{}, func(_ context.Context, o client.Object) (keys []reconcile.Request) {
			for _, g := range t.inventory.findGroups(func(g group) bool { return g.ours && !g.checked() && g.backend.service.Namespace == o.GetNamespace() }) {
				keys = append(keys, g.request())
			}
			return keys
		}, reconciler.OnUpdate(containersReadinessChanged)),
		reconciler.Watch(&corev1.Pod{}, func(ctx context.Context, o client.Object) []reconcile.Request {
			pod := o.(*corev1.Pod)
			if pod.DeletionTimestamp == nil && !gateClosed(pod) {
				return nil // The slices tell all.
			}
			return groups(func(name key) bool {
				if name.Namespace != pod.Namespace {
					return false
				}
				service, err := reconciler.Find[corev1.Service](ctx, t.cached, name)
				t.logged(err)
				return service != nil && (reconciler.Selects(service, pod) || len(service.Spec.Selector) == 0)
			})
		}),
	}
}

func parentsOf(_ context.Context, o client.Object) (keys []reconcile.Request) {
	for _, r := range sourceOf(o).references() {
		if r.kind == gatewayKind {
			keys = append(keys, reconcile.Request{NamespacedName: r.key})
		}
	}
	return keys
}

func (t triggers) gateways() []engine.Watch {
	all := []engine.Watch{
		reconciler.Watch(&gateway.Gateway{}, reconciler.OwnKey),
		reconciler.Watch(&gateway.GatewayClass{}, t.gatewaysOf, reconciler.OnUpdate(edited)),
		reconciler.Watch(&corev1.Namespace{}, func(ctx context.Context, o client.Object) (keys []reconcile.Request) {
			routes, err := t.cached.listSources(ctx, client.InNamespace(o.GetName()))
			t.logged(err)
			for _, route := range routes {
				keys = append(keys, parentsOf(ctx, route.object)...)
			}
			return keys
		}, reconciler.OnUpdate(relabelled)),
	}
	for _, s := range t.cached.sources {
		all = append(all, reconciler.Watch(s.object, parentsOf, reconciler.OnUpdate(edited)))
	}
	if t.cached.grants {
		all = append(all, reconciler.Watch(&grant.ReferenceGrant{}, t.grantees))
	}
	return all
}

func (t triggers) classes() []engine.Watch {
	return []engine.Watch{
		reconciler.Watch(&gateway.GatewayClass{}, reconciler.OwnKey),
		reconciler.Watch(&gateway.Gateway{}, func(_ context.Context, o client.Object) []reconcile.Request {
			return []reconcile.Request{{NamespacedName: key{Name: string(o.(*gateway.Gateway).Spec.GatewayClassName)}}}
		}, reconciler.OnUpdate(edited)),
	}
}

func (t triggers) policies() []engine.Watch {
	if !t.cached.policies {
		return nil
	}
	neighbours := func(ctx context.Context, o client.Object) (keys []reconcile.Request) {
		all, err := t.cached.listPolicies(ctx, o.GetNamespace())
		t.logged(err)
		for i := range all {
			keys = append(keys, reconciler.OwnKey(ctx, &all[i])...)
		}
		return keys
	}
	existence := reconciler.OnUpdate(func(_, _ client.Object) bool { return false })
	all := []engine.Watch{reconciler.Watch(&v1alpha1.TargetGroupPolicy{}, neighbours), reconciler.Watch(&corev1.Service{}, neighbours, existence)}
	if exports, served := t.cached.source(serviceExport); served {
		all = append(all, reconciler.Watch(exports.object, neighbours, existence))
	}
	return all
}

func (t triggers) gates() []engine.Watch {
	return []engine.Watch{reconciler.Watch(&corev1.Pod{}, reconciler.OwnKey, predicate.NewPredicateFuncs(func(o client.Object) bool { return gateClosed(o.(*corev1.Pod)) }))}
}

func (t triggers) leftovers() []engine.Watch {
	all := []engine.Watch{reconciler.Watch(&corev1.Service{}, reconciler.OwnKey, predicate.NewPredicateFuncs(isLeftOver))}
	if t.cached.imports {
		all = append(all, reconciler.Watch(&v1alpha1.ServiceImport{}, reconciler.OwnKey, predicate.NewPredicateFuncs(isLeftOver)))
	}
	return all
}
