// Package neg is the controller of hybrid network endpoint groups (NEGs) on Google Cloud.
// It gives each annotated port of a Service a NEG in every zone, and keeps the
// Service's endpoints in them. docs/negs.md lists the rules.
//
// It has five work queues:
//
//   - Zonal NEGs (internal/zonal). Each is created, filled, emptied and deleted under its own key,
//     and publishes what it finds in a shared cache.
//   - Services (internal/service). Their finalizers, status and Warnings are written from that cache.
//   - A periodic resync, which lists the project for leaked NEGs and for changes made outside.
//   - Zones in which an endpoint may be draining though its NEG does not show that (internal/endpoints).
//   - Pods whose readiness gate no NEG will open.
package neg

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/internal/registration"
	"github.com/towtank/towtank/engine/neg/internal/endpoints"
	"github.com/towtank/towtank/engine/neg/internal/gce"
	"github.com/towtank/towtank/engine/neg/internal/model"
	"github.com/towtank/towtank/engine/neg/internal/service"
	"github.com/towtank/towtank/engine/neg/internal/shared"
	"github.com/towtank/towtank/engine/neg/internal/zonal"
)

const (
	// workers is how many Services, zones or pods are reconciled at once.
	workers        = 4
	resyncInterval = 2 * time.Minute
)

// Declare implements [registration.Controller].
func (s *Settings) Declare(env engine.Env, common registration.Common, clients registration.Cloud) []engine.Controller {
	config := &model.Config{
		Common: common, ClusterID: s.ClusterID, Zones: s.NEGZones(), ZoneMapping: s.ZoneMapping, DefaultZone: s.DefaultZone,
		ExcludeSystem: s.ExcludeSystem, WatchPods: s.WatchPods, DegradedMode: s.DegradedMode,
	}
	if config.DefaultZone == "" && len(config.Zones) > 0 {
		config.DefaultZone = config.Zones[0]
	}
	deps := shared.New(env, config, &gce.Client{
		Env: env, Account: clients.Account, Port: clients.Compute, Project: s.Project, Network: cmp.Or(s.Network, defaultNetwork),
		CreateTimeout: s.CreateTimeout, DeleteTimeout: s.DeleteTimeout, SyncTimeout: s.SyncTimeout,
	})
	manager := endpoints.NewManager(deps)
	watch := watches{deps}
	queues := []engine.Controller{
		{Name: shared.ServiceQueue, Reconciler: service.New(deps, s.DeletionLimit, s.RetryDelay), Workers: workers, Watches: watch.forServices()},
		{Name: shared.ZonalQueue, Reconciler: zonal.New(manager, s.Workers), Workers: s.Workers, Watches: watch.forNEGs(&manager.KeptPods), Indexes: deps.Indexes()},
		{Name: shared.ResyncQueue, Reconciler: resyncer{deps}, Start: []reconcile.Request{{NamespacedName: types.NamespacedName{Name: "project"}}}},
		{Name: shared.DrainQueue, Reconciler: reconcile.Func(manager.FindUntrackedDetaches), Workers: workers},
	}
	if s.WatchPods {
		queues = append(queues, engine.Controller{Name: shared.GateQueue, Reconciler: gateOpener{deps}, Workers: workers, Watches: watch.forGates()})
	}
	for i := range queues {
		queues[i].Keeps = cachedFields()
	}
	return queues
}

// cachedFields lists every field that the controller reads from the informers' caches.
func cachedFields() []engine.Projection {
	return []engine.Projection{
		engine.Keep(&corev1.Service{}, func(to, from *corev1.Service) {
			to.Annotations = from.Annotations
			to.Finalizers = from.Finalizers
			to.Spec.Selector = from.Spec.Selector
			to.Spec.Ports = from.Spec.Ports
			to.Status.Conditions = from.Status.Conditions
		}),
		engine.Keep(&discoveryv1.EndpointSlice{}, func(to, from *discoveryv1.EndpointSlice) {
			to.AddressType = from.AddressType
			to.Ports = from.Ports
			to.Endpoints = from.Endpoints
		}),
		membership.PodFields(),
		engine.Keep(&corev1.Pod{}, func(to, from *corev1.Pod) { to.Status.PodIP = from.Status.PodIP }),
	}
}

// A resyncer lists the project's NEGs, to find this cluster's NEGs that no Service mentions, and changes made outside.
// It decides nothing: it wakes the keys of those NEGs.
type resyncer struct{ *shared.Deps }

func (r resyncer) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	toWake, adoptionsErr := r.Adoptions.Resync(ctx)
	listing, listErr := r.Compute.List(ctx)
	if listErr == nil {
		toWake = append(toWake, r.NEGs.MarkStale(listing)...)
	}
	for key, metadata := range listing.NEGs {
		if r.NEGs.Get(key).Phase != model.Unknown {
			continue
		}
		owner := r.Config.ProvenOwner(key.Name, metadata)
		if owner.Name == "" {
			continue
		}
		if record := r.Adoptions.Get(key); r.Config.IsTakeoverOf(record, key.Name, metadata) {
			owner = record.Owner
		}
		r.NEGs.SetOwnerIfUnknown(key, owner)
		toWake = append(toWake, key)
	}
	r.EnqueueNEGs(toWake...)
	r.EnqueueServices(r.NEGs.FinishResync())
	if err := errors.Join(adoptionsErr, listErr); err != nil {
		return reconcile.Result{}, err
	}
	return reconciler.PollAfter(resyncInterval), nil
}
