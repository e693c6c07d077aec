package neg

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/internal/membership"
)

// This file lets a zonal NEG count on the other zones' endpoints, since a backend service sends its requests to any of them.

// maxDetaching bounds the memory of detachments. Few are under way at once.
const maxDetaching = 1 << 14

// A zonalEndpoint is one endpoint of one zonal NEG.
type zonalEndpoint struct {
	negKey
	membership.Member
}

// replacementsElsewhere describes the wanted endpoints of the NEGs that have this one's name in other zones.
// It reads them itself: what their own keys know may be minutes old. What they want is chosen from the same
// endpoints as this NEG's, or else each zone could take the others for wanted, and be emptied.
func (z *zonal) replacementsElsewhere(ctx context.Context, in intent, published []membership.Endpoint) (found membership.Replacements) {
	found.HealthyIn = sets.New[string]()
	for _, sibling := range keysOf([]string{z.key.name}, in.zones) {
		if sibling == z.key {
			continue
		}
		chosen, err := z.chooseAmong(ctx, z.cached, published, sibling.zone, func(membership.Endpoint) bool { return true })
		if err == nil && len(chosen.Wanted) == 0 {
			continue
		}
		found.Wanted = true
		if f := z.board.fact(sibling); f.stage != present || f.owner != z.owner {
			continue
		}
		listed, err := z.listEndpoints(ctx, sibling)
		if err != nil {
			z.env.Log.Error(err, "looking for healthy endpoints in another zone", "zone", sibling.zone, "neg", sibling.name)
			continue
		}
		for _, w := range chosen.Wanted {
			reports, shown := listed[w.Member]
			_, detaching := z.detaching.Get(zonalEndpoint{sibling, w.Member})
			health := z.remote.healthOf(reports)
			if shown && !detaching && health.State != membership.Draining {
				found.Listed = found.Listed || w.MayServe()
				found.Healthy = found.Healthy || health.State == membership.Healthy
				found.HealthyIn.Insert(health.HealthyIn...)
			}
		}
		if found.Healthy && found.HealthyIn.IsSuperset(z.remote.checks.served) {
			break
		}
	}
	return found
}
