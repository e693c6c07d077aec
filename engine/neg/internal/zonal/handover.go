package zonal

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/neg/internal/endpoints"
	"github.com/towtank/towtank/engine/neg/internal/model"
)

const (
	// maxHandover is how long a NEG that nothing uses waits for successors that fail.
	maxHandover = 10 * time.Minute
	// handoverPoll is how often the NEG checks whether its successors have their endpoints.
	handoverPoll = 5 * time.Second
)

// A handover is the wait of a NEG, whose zone is no longer configured, for its successors: the NEGs of its name in the configured zones.
type handover struct {
	// checkAt is when to check next whether the successors serve in the NEG's place.
	checkAt time.Time
	// obstacle says why the successors could not take over at the last check, or is "".
	obstacle string
}

// handOver keeps a dropped zone's NEG serving until its successors do, and then goes on to empty it.
// Meanwhile it loses the endpoints that leave the Service, and gains none.
func (z *zonalNEG) handOver(ctx context.Context, service model.Service) (time.Duration, error) {
	now := z.Env.Clock.Now()
	h := &z.handover
	if h.checkAt.IsZero() {
		h.checkAt = now.Add(maxHandover)
	}
	synced := !slices.ContainsFunc(model.InZones(service.Zones, z.key.Name), func(key model.Key) bool { return !z.NEGs.Get(key).Synced })
	afterFirstCheck := now.Add(endpoints.FirstCheckTime)
	if synced && afterFirstCheck.Before(h.checkAt) {
		h.checkAt = afterFirstCheck
	}

	desired, destinations, err := z.syncer.SelectHandover(ctx, service)
	if err != nil {
		return 0, err
	}
	outcome, err := z.sync(ctx, desired)
	if err != nil {
		return 0, err
	}
	awaitingReplacements := len(outcome.Wait.Members) > 0
	if !now.Before(h.checkAt) && !awaitingReplacements {
		obstacle, err := z.obstacleToHandover(ctx, destinations)
		if err != nil {
			return 0, fmt.Errorf("asking whether other zones have taken over from %s: %w", z.key, err)
		}
		if obstacle == "" && h.obstacle == "" {
			z.succeed()
			return z.apply(ctx, planEmptying(z.snapshot(service, nil)))
		}
		// Once an obstacle has gone, the successor gets time for its first health checks again.
		*h = handover{checkAt: afterFirstCheck, obstacle: obstacle}
	}
	z.succeed()
	if h.obstacle != "" {
		z.Failure = model.Warning{Reason: model.ReasonSyncFailed, Message: fmt.Sprintf("%s keeps its endpoints though its zone is dropped, as %s", z.key, h.obstacle)}
	}
	z.noteRefusals(outcome.Refused)
	untilCheck := z.DelayUntil(h.checkAt)
	switch {
	case awaitingReplacements:
		return z.nextSync(outcome), nil
	case untilCheck > endpoints.FirstCheckTime:
		return min(z.nextSync(outcome), handoverPoll), nil
	default:
		return min(z.nextSync(outcome), untilCheck), nil
	}
}

// obstacleToHandover says why an endpoint would lose its requests if it left the NEG now, or returns "".
func (z *zonalNEG) obstacleToHandover(ctx context.Context, destinations endpoints.Destinations) (string, error) {
	here, err := z.Compute.ListEndpoints(ctx, z.key)
	if err != nil {
		return "", err
	}
	moving := map[model.Key][]membership.Member{}
	for _, m := range slices.SortedFunc(maps.Keys(here), membership.Member.Compare) {
		if successor, wanted := destinations[m]; wanted && here[m].State.Present() {
			moving[successor] = append(moving[successor], m)
		}
	}
	if len(moving) == 0 {
		return "", nil
	}
	backends, err := z.Compute.ListBackendServices(ctx)
	users := backends.Using(z.key)
	if err != nil || len(users) == 0 && !backends.Partial {
		return "", err
	}

	for _, successor := range slices.SortedFunc(maps.Keys(moving), model.Key.Compare) {
		if neg := z.NEGs.Get(successor); !neg.Exists() || neg.Owner != z.Owner {
			return fmt.Sprintf("the Service has no %s yet; see its other Warnings", successor), nil
		}
		for _, user := range users {
			if !user.NEGs.Has(successor) {
				return fmt.Sprintf("backend service %s uses it, but not %s; add that one", user.Name, successor), nil
			}
		}
		there, err := z.Compute.ListEndpoints(ctx, successor)
		if err != nil {
			return "", err
		}
		for _, m := range moving[successor] {
			switch {
			case !there[m].State.Present():
				return fmt.Sprintf("%s is not in %s yet; see the Service's other Warnings", m, successor), nil
			case here[m].State == membership.Healthy && there[m].State != membership.Healthy:
				return fmt.Sprintf("%s is not healthy in %s yet; see that your backend services use that one", m, successor), nil
			}
		}
	}
	return "", nil
}
