package neg

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

var errReplaced = errors.New("it has been deleted or replaced")

// follow makes a wanted NEG's endpoints equal to its Service's.
func (z *zonal) follow(ctx context.Context, in intent) (time.Duration, error) {
	chosen, err := z.choose(ctx, z.cached, in, z.key, func(membership.Endpoint) bool { return true })
	if err != nil {
		return 0, err
	}
	z.retiring, z.degraded = false, ""
	if len(chosen.dropped) > 0 {
		z.degraded = fmt.Sprintf("%s is kept without %s, first %s", z.key, count(len(chosen.dropped)), chosen.dropped[0])
	}
	replaced := false
	chosen.StillWanted = func(ctx context.Context, strangers []membership.Member) ([]membership.Member, error) {
		// Strangers are also what a NEG shows that someone else has made under our name.
		found, err := z.get(ctx)
		if replaced = err == nil && markOf(found) != z.mark; replaced {
			err = errReplaced
		}
		if err != nil {
			return nil, err
		}
		return z.spare(ctx, in, z.key, strangers)
	}
	chosen.Elsewhere = func(ctx context.Context) membership.Replacements {
		return z.replacementsElsewhere(ctx, in, chosen.published)
	}
	outcome, err := z.sync(ctx, chosen.Desired)
	z.fresh = z.fresh && !replaced
	switch {
	case err == nil:
		z.succeed()
	case outcome.Recheck == 0:
		return 0, err
	default:
		// Only a gate's patch failed. Backing off would stop the polls that other pods wait for.
		z.noteFailure(err)
	}
	z.filled = z.filled || !z.set.Busy() && !outcome.Unfinished && len(outcome.Refused) == 0
	z.occupancy = z.occupancy.After(outcome)
	z.noteRefusals(outcome.Refused)
	return reconciler.Sooner(z.recheck(outcome), z.recallUse(ctx, in, chosen.published)), nil
}

func (z *zonal) sync(ctx context.Context, goal membership.Desired) (membership.Outcome, error) {
	if z.set == nil {
		z.remote = &remote{shared: z.shared, key: z.key, gone: map[membership.Member]bool{}}
		opts := membership.Options{
			Name: z.key.zone + "/" + z.key.name, ReplacementTimeout: z.opts.ReplacementTimeout, OnKept: z.kept.For(z.key.request()),
			BatchSize: maxBatch, Async: true, AddedHealth: unjudged(), Gate: hybridneg.Gate, MergeGate: share, ShowsChecks: z.remote.showsChecks,
			GatePoll: z.opts.GatePoll, DriftInterval: membership.MaxDriftInterval, Metrics: z.metrics,
		}
		if !z.made {
			opts.TakenOverAt, z.remote.drains.inherited = z.began, true
		}
		z.set = membership.NewSet(z.env, z.remote, opts)
	}
	z.remote.checks.expect(goal.Wanted)
	if z.remote.drains.update(z.detaches.lostIn(z.key), goal.Wanted) {
		z.set.Reread()
	}
	outcome, err := z.set.Sync(ctx, goal)
	if z.remote.suspect {
		z.remote.suspect, z.fresh = false, false
	}
	if len(outcome.Added) > 0 {
		z.announce(ctx, reasonAttach, fmt.Sprintf("Attached %s to %s", count(len(outcome.Added)), z.key))
	}
	if len(outcome.Removed) > 0 {
		z.announce(ctx, reasonDetach, fmt.Sprintf("Detached %s from %s", count(len(outcome.Removed)), z.key))
	}
	if err != nil {
		return outcome, fmt.Errorf("updating %s: %w", z.key, err)
	}
	return outcome, nil
}

func (z *zonal) noteRefusals(refused []membership.Refusal) {
	if len(refused) == 0 {
		return
	}
	first := refused[0]
	z.trouble = warning{reasonAttachFailed, fmt.Sprintf("%s could not be changed in %s, first %s: %v", count(len(refused)), z.key, first.Member, first.Err)}
	if first.Removal {
		z.trouble.reason = reasonDetachFailed
	}
}

func (z *zonal) recheck(outcome membership.Outcome) time.Duration {
	if outcome.Unfinished || !z.fresh {
		return atOnce
	}
	return outcome.Recheck
}

func count(endpoints int) string {
	if endpoints == 1 {
		return "1 endpoint"
	}
	return fmt.Sprint(endpoints, " endpoints")
}
