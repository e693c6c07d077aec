package lattice

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/internal/initialsync"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// inTurns returns the reconciler with the first passes paced, of the groups that an earlier process made.
func (t *targets) inTurns(workers int) reconcile.Reconciler {
	return initialsync.Wrap(t.env, initialsync.Config{
		Controller: targetsQueue, Workers: workers, Read: port.ListTargets,
		Source: membership.Source{Reader: t.env.Client, Cached: true}, PodsCached: true,
		Keys: t.ownGroups, Describe: t.describeSet,
	}, t)
}

func (t *targets) ownGroups(context.Context) (keys []reconcile.Request) {
	for _, g := range t.inventory.findGroups(func(g group) bool { return g.ours }) {
		keys = append(keys, g.request())
	}
	return keys
}

func (t *targets) describeSet(ctx context.Context, req reconcile.Request) (initialsync.Set, bool) {
	g, known := t.inventory.group(req.Name)
	if !known || !g.madeAt.IsZero() {
		return initialsync.Set{}, false
	}
	service, _ := reconciler.Find[corev1.Service](ctx, t.cached, g.backend.service) // The pass reports an error.
	return initialsync.Set{Service: g.backend.service, Outdated: service == nil, Account: t.Account}, true
}
