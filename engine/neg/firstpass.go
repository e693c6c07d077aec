package neg

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/internal/initialsync"
	"github.com/towtank/towtank/engine/internal/membership"
)

// inTurns returns the reconciler with the first passes of the wanted NEGs paced.
func (all *zonals) inTurns() reconcile.Reconciler {
	return initialsync.Wrap(all.env, initialsync.Config{
		Controller: zonalQueue, Workers: all.opts.Workers, Read: compute.Get,
		Source: membership.Source{Reader: all.env.Client, Cached: true}, PodsCached: all.opts.WatchPods,
		Keys: all.wantedKeys, Describe: all.describeSet,
	}, all)
}

func (all *zonals) wantedKeys(ctx context.Context) (keys []reconcile.Request) {
	services, _ := all.cached.fronts(ctx, metav1.NamespaceAll) // The passes report an error.
	for i := range services {
		keys = append(keys, requests(all.opts.intentOf(&services[i]).wanted())...)
	}
	return keys
}

func (all *zonals) describeSet(ctx context.Context, req reconcile.Request) (initialsync.Set, bool) {
	key := keyOf(req)
	mentioning, _ := all.cached.mentioning(ctx, key.name) // The pass reports an error.
	i := slices.IndexFunc(mentioning, func(in intent) bool { return in.wants(key) })
	if i < 0 {
		return initialsync.Set{}, false
	}
	in := mentioning[i]
	return initialsync.Set{Service: in.key(), New: !in.status.lists(key), Account: all.Account}, true
}
