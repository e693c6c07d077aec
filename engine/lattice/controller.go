// Package lattice is the VPC Lattice controller. It makes a Lattice service for each HTTPRoute,
// GRPCRoute and TLSRoute, and target groups for their backends and for ServiceExports.
//
// The packages under internal do the work:
//
//   - cluster reads Kubernetes objects, and model turns them into the desired state.
//   - api reads Lattice, and inventory caches what the account has.
//   - plan compares the two, and returns the changes of package action.
//   - route, targets, gateways and policy are the work queues, with what they share in queue and shared.
//
// docs/lattice.md lists the rules.
package lattice

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/internal/registration"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/cluster"
	"github.com/towtank/towtank/engine/lattice/internal/gateways"
	"github.com/towtank/towtank/engine/lattice/internal/inventory"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/policy"
	"github.com/towtank/towtank/engine/lattice/internal/queue"
	"github.com/towtank/towtank/engine/lattice/internal/route"
	"github.com/towtank/towtank/engine/lattice/internal/shared"
	"github.com/towtank/towtank/engine/lattice/internal/targets"
)

// secondResync is how soon the second resync follows the first. It finds what the previous process was creating when it ended.
const secondResync = consistency.RequestLanding + 15*time.Second

// declare returns the controller's work queues.
func declare(env engine.Env, clients registration.Cloud, opts model.Options) []engine.Controller {
	kinds := cluster.ServedKinds(env, opts)
	d := &shared.Deps{
		Env: env, Opts: opts, API: &api.Client{Cloud: clients, Env: env, Opts: opts},
		Cached: cluster.Reader{Reader: env.Client, Kinds: kinds, IsCache: true},
		Live:   cluster.Reader{Reader: env.Live, Kinds: kinds},
	}
	d.Inventory = inventory.New(d.API)
	all := append([]engine.Controller{
		route.Declare(d), targets.Declare(d), declareResync(d), gateways.Declare(d), gateways.DeclareClasses(d),
		policy.DeclareTargetGroupPolicies(d), targets.DeclareGates(d), declareUpstreamFinalizers(d),
	}, policy.Declare(d)...)
	for i := range all {
		all[i].Keeps = cachedFields()
	}
	return all
}

// cachedFields lists every field that the controller reads from the cache, of the kinds that have many objects.
func cachedFields() []engine.Projection {
	return []engine.Projection{
		membership.PodFields(),
		engine.Keep(&corev1.Service{}, func(to, from *corev1.Service) {
			to.Finalizers = from.Finalizers
			to.Spec.Selector = from.Spec.Selector
			to.Spec.Ports = from.Spec.Ports
			to.Spec.ClusterIP = from.Spec.ClusterIP
			to.Spec.IPFamilies = from.Spec.IPFamilies
		}),
		engine.Keep(&discoveryv1.EndpointSlice{}, func(to, from *discoveryv1.EndpointSlice) {
			to.AddressType = from.AddressType
			to.Ports = from.Ports
			to.Endpoints = from.Endpoints
		}),
	}
}

// declareResync returns the queue that lists the account into the inventory, and then sets up --default-service-network.
func declareResync(d *shared.Deps) engine.Controller {
	var firstAt time.Time
	defaultNetwork := policy.DefaultNetwork{Deps: d}
	resync := func(ctx context.Context, _ reconcile.Request) (reconciler.Outcome, error) {
		now := d.Env.Clock.Now()
		firstAt = cmp.Or(firstAt, now)
		if err := d.Inventory.Resync(ctx); err != nil {
			return reconciler.Outcome{}, err
		}
		if err := defaultNetwork.Ensure(ctx); err != nil {
			return reconciler.Outcome{}, err
		}
		if untilSecond := firstAt.Add(secondResync).Sub(now); untilSecond > 0 {
			return shared.After(untilSecond), nil
		}
		return shared.After(d.NextDriftCheck()), nil
	}
	return engine.Controller{Name: queue.Resync, Reconciler: d.Reconciler(queue.Resync, resync), Start: []reconcile.Request{inventory.ResyncKey()}}
}

// declareUpstreamFinalizers returns the queue that takes the finalizers of upstream (the AWS Gateway API Controller) off Services and
// ServiceImports that are being deleted. They protect nothing in the cloud. A key is the name of either.
func declareUpstreamFinalizers(d *shared.Deps) engine.Controller {
	blocked := func(o client.Object) bool {
		return o.GetDeletionTimestamp() != nil && (controllerutil.ContainsFinalizer(o, appnet.ServiceFinalizer) || controllerutil.ContainsFinalizer(o, appnet.ImportFinalizer))
	}
	release := func(ctx context.Context, key reconcile.Request, object client.Object, finalizer string) error {
		if err := d.Cached.Get(ctx, key.NamespacedName, object); err != nil || !blocked(object) {
			return client.IgnoreNotFound(err)
		}
		return d.SetFinalizer(ctx, object, finalizer, false)
	}
	releaseBoth := func(ctx context.Context, key reconcile.Request) (reconciler.Outcome, error) {
		err := release(ctx, key, &corev1.Service{}, appnet.ServiceFinalizer)
		if d.Cached.HasImports { // A failure with the Service must not hold up the ServiceImport.
			err = cmp.Or(err, release(ctx, key, &v1alpha1.ServiceImport{}, appnet.ImportFinalizer))
		}
		return reconciler.Outcome{}, err
	}
	watches := []engine.Watch{reconciler.Watch(&corev1.Service{}, reconciler.OwnKey, predicate.NewPredicateFuncs(blocked))}
	if d.Cached.HasImports {
		watches = append(watches, reconciler.Watch(&v1alpha1.ServiceImport{}, reconciler.OwnKey, predicate.NewPredicateFuncs(blocked)))
	}
	return engine.Controller{Name: queue.UpstreamFinalizers, Reconciler: d.Reconciler(queue.UpstreamFinalizers, releaseBoth), Watches: watches}
}
