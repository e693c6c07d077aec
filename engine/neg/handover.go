package neg

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/towtank/towtank/engine/internal/membership"
)

const (
	// maxHandover is how long a NEG that nothing uses waits for successors that fail.
	maxHandover = 10 * time.Minute
	// handoverPoll is how often it looks whether they are filled.
	handoverPoll = 5 * time.Second
)

// A handover is the wait of a dropped zone's NEG for its successors: those of its name in the present zones.
type handover struct {
	// ends is when it is next asked whether they have taken over.
	ends time.Time
	// obstacle says why they had not, when last asked.
	obstacle string
}

// successors gives the NEG in which each of a port's endpoints belongs.
type successors struct {
	of map[membership.Member]negKey
	// held is that of [membership.Goal].
	held map[string]bool
	// published is the endpoints from which those were chosen.
	published []membership.Endpoint
	// workload tells which of the others still serve. It may be nil.
	workload membership.Workload
}

// handOver keeps a dropped zone's NEG serving until its successors do. It loses the endpoints
// that leave the Service, and gains none. The result is 0 once it may be emptied.
func (z *zonal) handOver(ctx context.Context, in intent) (time.Duration, error) {
	heirs := keysOf([]string{z.key.name}, in.zones)
	if z.retiring || len(heirs) == 0 || !in.wants(heirs[0]) {
		return 0, nil
	}
	now, h := z.env.Clock.Now(), &z.handover
	if h.ends.IsZero() {
		h.ends = now.Add(maxHandover)
	}
	filled := !slices.ContainsFunc(heirs, func(key negKey) bool { return !z.board.fact(key).filled })
	if checked := now.Add(firstCheck); filled && checked.Before(h.ends) {
		h.ends = checked
	}

	next, err := z.successors(ctx, in, heirs)
	if err != nil {
		return 0, err
	}
	outcome, err := z.prune(ctx, in, heirs, next)
	if err != nil {
		return 0, err
	}
	keeping := len(outcome.Wait.Members) > 0
	if !now.Before(h.ends) && !keeping {
		obstacle, err := z.obstacleToHandover(ctx, in, next)
		if err != nil {
			return 0, fmt.Errorf("asking whether other zones have taken over from %s: %w", z.key, err)
		}
		if obstacle == "" && h.obstacle == "" {
			z.succeed()
			return 0, nil
		}
		// Once an obstacle has gone, the successor gets as long again for its first checks.
		h.obstacle, h.ends = obstacle, now.Add(firstCheck)
	}
	z.succeed()
	if h.obstacle != "" {
		z.trouble = warning{reasonSyncFailed, fmt.Sprintf("%s keeps its endpoints though its zone is dropped, as %s", z.key, h.obstacle)}
	}
	z.noteRefusals(outcome.Refused)
	switch {
	case keeping:
		return z.recheck(outcome), nil
	case z.until(h.ends) > firstCheck:
		return min(z.recheck(outcome), handoverPoll), nil
	default:
		return min(z.recheck(outcome), z.next(h.ends)), nil
	}
}

func (z *zonal) successors(ctx context.Context, in intent, heirs []negKey) (successors, error) {
	// No endpoint belongs in this zone, so the choice only reads the Service's, once for all zones.
	own, err := z.choose(ctx, z.cached, in, z.key, func(membership.Endpoint) bool { return false })
	if err != nil {
		return successors{}, err
	}
	next := successors{of: map[membership.Member]negKey{}, held: map[string]bool{}, published: own.published, workload: own.Workload}
	for _, heir := range heirs {
		chosen, err := z.chooseAmong(ctx, z.cached, next.published, heir.zone, func(membership.Endpoint) bool { return true })
		if err != nil {
			return next, err
		}
		for _, w := range chosen.Wanted {
			next.of[w.Member] = heir
		}
		maps.Copy(next.held, chosen.Undecided)
	}
	return next, nil
}

// prune detaches the endpoints that no zone wants any more. Like any NEG, it keeps the last that serve until others are healthy.
func (z *zonal) prune(ctx context.Context, in intent, heirs []negKey, next successors) (membership.Outcome, error) {
	stays := func(m membership.Member) bool {
		_, wanted := next.of[m]
		return wanted || next.held[m.ID]
	}
	spare := func(ctx context.Context, strangers []membership.Member) (spared []membership.Member, err error) {
		found, err := z.get(ctx)
		if err == nil && markOf(found) != z.mark {
			z.fresh, err = false, errReplaced
		}
		if err != nil {
			return nil, err
		}
		for _, heir := range heirs {
			wanted, err := z.spare(ctx, in, heir, strangers)
			if err != nil {
				return nil, err
			}
			spared = append(spared, wanted...)
		}
		return spared, nil
	}
	elsewhere := func(ctx context.Context) membership.Replacements {
		return z.replacementsElsewhere(ctx, in, next.published)
	}
	return z.sync(ctx, membership.Desired{Foreign: stays, StillWanted: spare, Workload: next.workload, Elsewhere: elsewhere})
}

// obstacleToHandover says why an endpoint would lose its requests if it left the NEG now, or returns "".
func (z *zonal) obstacleToHandover(ctx context.Context, in intent, next successors) (string, error) {
	own, err := z.listEndpoints(ctx, z.key)
	if err != nil {
		return "", err
	}
	moving := map[negKey][]membership.Member{}
	for _, m := range slices.SortedFunc(maps.Keys(own), membership.Member.Compare) {
		if heir, wanted := next.of[m]; wanted && z.remote.healthOf(own[m]).State.Present() {
			moving[heir] = append(moving[heir], m)
		}
	}
	if len(moving) == 0 {
		return "", nil
	}
	backends, err := z.listBackendServices(ctx)
	users := backends.using(z.key)
	if err != nil || len(users) == 0 && !backends.partial {
		return "", err
	}

	for _, heir := range slices.SortedFunc(maps.Keys(moving), negKey.compare) {
		if f := z.board.fact(heir); !f.exists() || f.owner != in.key() {
			return fmt.Sprintf("the Service has no %s yet; see its other Warnings", heir), nil
		}
		for _, user := range users {
			if !user.negs.Has(heir) {
				return fmt.Sprintf("backend service %s uses it, but not %s; add that one", user.name, heir), nil
			}
		}
		listed, err := z.listEndpoints(ctx, heir)
		if err != nil {
			return "", err
		}
		for _, m := range moving[heir] {
			reports, attached := listed[m]
			here, there := z.remote.healthOf(own[m]).State, z.remote.healthOf(reports).State
			switch {
			case !attached || !there.Present():
				return fmt.Sprintf("%s is not in %s yet; see the Service's other Warnings", m, heir), nil
			case here == membership.Healthy && there != membership.Healthy:
				return fmt.Sprintf("%s is not healthy in %s yet; see that your backend services use that one", m, heir), nil
			}
		}
	}
	return "", nil
}
