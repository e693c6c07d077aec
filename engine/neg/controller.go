// Package neg is the controller of hybrid network endpoint groups (NEGs) on Google Cloud.
// It gives each annotated port of a Service a NEG in every zone, and keeps the
// Service's endpoints in them.
//
// A Service's annotations come to an [intent]. Each zonal NEG has a key of its own,
// which creates, fills, empties and deletes it as the intents say, so no zone or port
// waits for another. It posts what it knows on the [board]. From there the Service's
// key writes the finalizer, the status and the warnings, and calls no cloud API.
//
// docs/negs.md lists the rules.
package neg

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/registration"
)

// The work queues beside [Name].
const (
	zonalQueue  = Name + "-zonal"
	surveyQueue = Name + "-survey"
	gateQueue   = Name + "-gate"
	drainQueue  = Name + "-drain"
)

// obstaclePoll is how often what someone else must change is looked at.
const obstaclePoll = time.Minute

// shared is what all of the queues work with.
type shared struct {
	env engine.Env
	registration.Cloud
	opts         Options
	cached, live view
	events       engine.Recorder
	board        *board
	adoptions    *adoptions
	detaches     *detaches
	kept         membership.KeptPods
	// detaching holds each [zonalEndpoint] whose detachment may be under way, though reads still show it healthy.
	detaching *cache.LRUExpireCache
}

// declare returns the controller's work queues.
func declare(env engine.Env, clients registration.Cloud, opts Options) []engine.Controller {
	opts = opts.resolved()
	s := &shared{
		env: env, Cloud: clients, opts: opts, events: env.Events(eventSource), board: newBoard(), adoptions: &adoptions{env: env, opts: opts},
		detaching: cache.NewLRUExpireCacheWithClock(maxDetaching, env.Clock),
		cached:    view{Reader: env.Client, opts: opts, indexed: true}, live: view{Reader: env.Live, opts: opts},
		detaches: newDetaches(env.Clock.Now()),
	}
	t := triggers{s}
	const clusterWorkers = 4
	all := []engine.Controller{
		{Name: Name, Reconciler: newServices(s), Workers: clusterWorkers, Watches: t.services()},
		{Name: zonalQueue, Reconciler: newZonals(s).inTurns(), Workers: opts.Workers, Watches: t.zonals(), Indexes: append(opts.indexes(), membership.SliceIndex())},
		{Name: surveyQueue, Reconciler: surveyor{s}, Start: []reconcile.Request{surveyKey()}},
		{Name: drainQueue, Reconciler: drainFinder{s}, Workers: clusterWorkers},
	}
	if opts.WatchPods {
		all = append(all, engine.Controller{Name: gateQueue, Reconciler: gates{s}, Workers: clusterWorkers, Watches: t.gates()})
	}
	for i := range all {
		all[i].Keeps = keeps()
	}
	return all
}

// keeps lists every field that the controller reads from the cache.
func keeps() []engine.Projection {
	return []engine.Projection{
		engine.Keep(&corev1.Service{}, func(to, from *corev1.Service) {
			to.Annotations, to.Finalizers = from.Annotations, from.Finalizers
			to.Spec.Selector, to.Spec.Ports, to.Status.Conditions = from.Spec.Selector, from.Spec.Ports, from.Status.Conditions
		}),
		engine.Keep(&discoveryv1.EndpointSlice{}, func(to, from *discoveryv1.EndpointSlice) {
			to.AddressType, to.Ports, to.Endpoints = from.AddressType, from.Ports, from.Endpoints
		}),
		membership.PodFields(),
		engine.Keep(&corev1.Pod{}, func(to, from *corev1.Pod) { to.Status.PodIP = from.Status.PodIP }),
	}
}
