// Package lattice is the VPC Lattice route controller. It makes a Lattice service of
// each HTTPRoute, GRPCRoute and TLSRoute, and target groups of their backends and of
// ServiceExports.
//
// A route or an export is a [source]. Its pass has two pure steps: [build] makes a model
// from the cluster's objects, and [decide] turns model and cloud state into actions.
// Each target group has a key of its own, which follows its endpoints and in the end
// deletes it. The two meet in the [inventory].
//
// docs/lattice.md lists the rules.
package lattice

import (
	"cmp"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/registration"
)

// The work queues beside [Name].
const (
	targetsQueue   = Name + "-targets"
	surveyQueue    = Name + "-survey"
	gatewayQueue   = Name + "-gateway"
	classQueue     = Name + "-class"
	policyQueue    = Name + "-policy"
	gateQueue      = Name + "-gate"
	leftoversQueue = Name + "-leftovers"
)

func (o Options) driftInterval() time.Duration {
	return min(cmp.Or(o.DriftInterval, membership.MaxDriftInterval), membership.MaxDriftInterval)
}

// shared is what all of the queues work with.
type shared struct {
	env engine.Env
	registration.Cloud
	opts         Options
	cached, live view
	inventory    *inventory
	kept         membership.KeptPods
	// cacheWaits holds the pause, by request, of each source whose last pass found the cache behind.
	cacheWaits sync.Map
}

// declare returns the controller's work queues.
func declare(env engine.Env, clients registration.Cloud, opts Options) []engine.Controller {
	kinds := servedKinds(env, opts)
	s := &shared{
		env: env, Cloud: clients, opts: opts, inventory: newInventory(env, opts),
		cached: view{Reader: env.Client, kinds: kinds, indexed: true}, live: view{Reader: env.Live, kinds: kinds},
	}
	t, gatekeeper := triggers{s}, &gates{shared: s}
	targetWorkers := 8 * opts.Workers
	all := []engine.Controller{
		{Name: Name, Reconciler: newSources(s), Workers: opts.Workers * len(kinds.sources), Watches: t.sources(), Indexes: kinds.indexes()},
		{Name: targetsQueue, Reconciler: newTargets(s).inTurns(targetWorkers), Workers: targetWorkers, Watches: append(t.targets(), s.kept.Watch())},
		{Name: surveyQueue, Reconciler: &surveyor{shared: s}, Start: []reconcile.Request{surveyKey()}},
		{Name: gatewayQueue, Reconciler: newGateways(s), Watches: t.gateways()},
		{Name: classQueue, Reconciler: classes{s}, Watches: t.classes()},
		{Name: policyQueue, Reconciler: policies{s}, Watches: t.policies()},
		{Name: gateQueue, Reconciler: gatekeeper, Watches: t.gates(), Hooks: []engine.Hook{gatekeeper.hook()}},
		{Name: leftoversQueue, Reconciler: leftovers{s}, Watches: t.leftovers()},
	}
	all = append(all, s.optionalQueues()...)
	for i := range all {
		all[i].Keeps = keeps()
	}
	return all
}

// keeps lists every field that the controller reads from the cache, of the kinds that are many.
func keeps() []engine.Projection {
	return []engine.Projection{
		membership.PodFields(),
		engine.Keep(&corev1.Service{}, func(to, from *corev1.Service) {
			to.Finalizers, to.Spec.Selector, to.Spec.Ports = from.Finalizers, from.Spec.Selector, from.Spec.Ports
			to.Spec.ClusterIP, to.Spec.IPFamilies = from.Spec.ClusterIP, from.Spec.IPFamilies
		}),
		engine.Keep(&discoveryv1.EndpointSlice{}, func(to, from *discoveryv1.EndpointSlice) {
			to.AddressType, to.Ports, to.Endpoints = from.AddressType, from.Ports, from.Endpoints
		}),
	}
}
