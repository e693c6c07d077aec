package lattice

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// The queues that exist only if the cluster serves their kind.
const (
	authQueue      = Name + "-auth"
	networkQueue   = Name + "-network"
	vpcQueue       = Name + "-vpc"
	accessLogQueue = Name + "-accesslog"
)

// optionalQueues declares those of IAMAuthPolicies, ServiceNetworks, VpcAssociationPolicies and AccessLogPolicies.
func (s *shared) optionalQueues() (all []engine.Controller) {
	t := triggers{s}
	if s.cached.authPolicies {
		all = append(all, engine.Controller{
			Name: authQueue, Reconciler: &authPolicies{shared: s, events: s.env.Events("iam-auth-policy-controller")}, Watches: t.authPolicies(),
		})
	}
	if s.env.Serves(&v1alpha1.ServiceNetwork{}) {
		all = append(all, engine.Controller{
			Name: networkQueue, Reconciler: &serviceNetworks{shared: s, events: s.env.Events("service-network-controller")},
			Watches: []engine.Watch{reconciler.Watch(&v1alpha1.ServiceNetwork{}, reconciler.OwnKey, reconciler.OnUpdate(editedOrReleased))},
		})
	}
	if s.env.Serves(&v1alpha1.VpcAssociationPolicy{}) {
		all = append(all, engine.Controller{
			Name: vpcQueue, Reconciler: &vpcPolicies{shared: s, events: s.env.Events("vpc-association-policy-controller")}, Watches: t.vpcPolicies(),
		})
	}
	if s.env.Serves(&v1alpha1.AccessLogPolicy{}) {
		all = append(all, engine.Controller{
			Name: accessLogQueue, Reconciler: &accessLogs{shared: s, events: s.env.Events("access-log-policy-controller")},
			Workers: s.opts.Workers, Watches: t.accessLogs(),
		})
	}
	return all
}

func editedOrReleased(old, object client.Object) bool {
	return edited(old, object) || len(object.GetFinalizers()) < len(old.GetFinalizers())
}

func (t triggers) vpcPolicies() []engine.Watch {
	always := func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{vpcKey()} }
	ifAny := func(ctx context.Context, o client.Object) []reconcile.Request {
		var all v1alpha1.VpcAssociationPolicyList
		t.logged(t.cached.List(ctx, &all, client.UnsafeDisableDeepCopy))
		if len(all.Items) == 0 {
			return nil
		}
		return always(ctx, o)
	}
	return []engine.Watch{
		reconciler.Watch(&v1alpha1.VpcAssociationPolicy{}, always, reconciler.OnUpdate(editedOrReleased)),
		reconciler.Watch(&gateway.Gateway{}, ifAny, reconciler.OnUpdate(edited)),
		reconciler.Watch(&gateway.GatewayClass{}, ifAny, reconciler.OnUpdate(edited)),
	}
}

func (t triggers) accessLogs() []engine.Watch {
	attached := func(test func(target reference, changed client.Object) bool) func(context.Context, client.Object) []reconcile.Request {
		return func(ctx context.Context, o client.Object) (keys []reconcile.Request) {
			all, err := oldestFirst[*v1alpha1.AccessLogPolicy](ctx, t.cached, &v1alpha1.AccessLogPolicyList{}, client.InNamespace(o.GetNamespace()), client.UnsafeDisableDeepCopy)
			t.logged(err)
			for _, p := range all {
				if test(attachedTo(p), o) {
					keys = append(keys, reconciler.OwnKey(ctx, p)...)
				}
			}
			return keys
		}
	}
	byName := attached(func(target reference, changed client.Object) bool { return target.Name == changed.GetName() })
	all := []engine.Watch{
		reconciler.Watch(&v1alpha1.AccessLogPolicy{}, reconciler.OwnKey, reconciler.OnUpdate(editedOrReleased)),
		reconciler.Watch(&gateway.Gateway{}, byName, reconciler.OnUpdate(edited)),
		reconciler.Watch(&gateway.GatewayClass{}, attached(func(target reference, _ client.Object) bool { return target.kind == gatewayKind }), reconciler.OnUpdate(edited)),
	}
	for _, s := range t.cached.sources {
		if s.kind == httpRoute || s.kind == grpcRoute {
			all = append(all, reconciler.Watch(s.object, byName, reconciler.OnUpdate(edited)))
		}
	}
	return all
}

func (t triggers) authPolicies() []engine.Watch {
	// concerned maps to the policies that a test passes.
	concerned := func(test func(changed client.Object, p *v1alpha1.IAMAuthPolicy) bool) func(context.Context, client.Object) []reconcile.Request {
		return func(ctx context.Context, changed client.Object) (keys []reconcile.Request) {
			all, err := oldestFirst[*v1alpha1.IAMAuthPolicy](ctx, t.cached, &v1alpha1.IAMAuthPolicyList{}, client.UnsafeDisableDeepCopy)
			t.logged(err)
			for _, p := range all {
				if test(changed, p) {
					keys = append(keys, reconciler.OwnKey(ctx, p)...)
				}
			}
			return keys
		}
	}
	forGateways := concerned(func(_ client.Object, p *v1alpha1.IAMAuthPolicy) bool { return p.Target().Kind == gatewayKind })
	naming := concerned(func(route client.Object, p *v1alpha1.IAMAuthPolicy) bool {
		return attachedTo(p).key == client.ObjectKeyFromObject(route)
	})
	rivals := concerned(func(changed client.Object, p *v1alpha1.IAMAuthPolicy) bool {
		return t.sameTarget(t.opts.targetNamedBy(p), t.opts.targetNamedBy(changed.(*v1alpha1.IAMAuthPolicy)))
	})
	all := []engine.Watch{
		reconciler.Watch(&v1alpha1.IAMAuthPolicy{}, reconciler.OwnKey),
		reconciler.Watch(&v1alpha1.IAMAuthPolicy{}, rivals, reconciler.OnUpdate(edited)),
		reconciler.Watch(&gateway.Gateway{}, forGateways, reconciler.OnUpdate(edited)),
		reconciler.Watch(&gateway.GatewayClass{}, forGateways, reconciler.OnUpdate(edited)),
	}
	for _, s := range t.cached.sources {
		all = append(all, reconciler.Watch(s.object, naming, reconciler.OnUpdate(edited)))
	}
	return all
}
