package neg

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/internal/membership"
)

// retire empties a NEG of ours that is not wanted, and deletes it once nothing uses it.
func (z *zonal) retire(ctx context.Context, in intent) (time.Duration, error) {
	if !z.opts.DryRun {
		if again, err := z.handOver(ctx, in); again > 0 || err != nil {
			return again, err
		}
		// The Service's new NEGs come first, unless they fail.
		if slices.ContainsFunc(in.wanted(), func(key negKey) bool { return z.board.fact(key).awaited() }) {
			return minPoll, nil
		}
	}
	z.degraded = ""
	if busy := z.set != nil && z.set.Busy(); !busy {
		if wait := z.until(z.retryAt); wait > 0 && z.retiring {
			return wait, nil
		}
		if live, err := z.live.intent(ctx, z.owner); err != nil || live.spares(z.key) {
			return z.behind(), err
		}
		// A NEG can be replaced under its name at any time.
		if known := z.mark; z.fresh {
			if err := z.look(ctx); err != nil || !z.exists() || z.mark != known {
				return atOnce, err
			}
		}
	}
	// Another Service may have asked for it during this pass's reads, as when both are applied together.
	mentioning, err := z.cached.mentioning(ctx, z.key.name)
	if _, found := z.nextOwner(in, mentioning); found || err != nil {
		return atOnce, err
	}
	z.retiring = true
	outcome, err := z.sync(ctx, membership.Desired{})
	if err != nil {
		return 0, err
	}
	// Only endpoints that Compute will never detach go with their NEG.
	passing := slices.ContainsFunc(outcome.Refused, func(r membership.Refusal) bool { return !errors.Is(r.Err, membership.ErrBadMember) })
	if z.set.Busy() || outcome.Unfinished || passing || !z.fresh {
		z.noteRefusals(outcome.Refused)
		return z.recheck(outcome), nil
	}
	if len(outcome.Removed) > 0 && !z.opts.DryRun {
		return atOnce, nil // Draining takes long: the next pass asks again whether to go on.
	}
	return z.startDeletion(ctx)
}

func (z *zonal) startDeletion(ctx context.Context) (time.Duration, error) {
	accepted, err := compute.Call(ctx, z.Account, compute.Delete, z.Compute.Delete, &computepb.DeleteNetworkEndpointGroupRequest{
		Project: z.opts.Project, Zone: z.key.zone, NetworkEndpointGroup: z.key.name, RequestId: z.requestID(),
	}, cloud.Change{Action: "delete", Subject: z.key.String()})
	switch {
	case z.opts.DryRun:
		return membership.MaxDriftInterval, nil
	case err != nil:
		return atOnce, z.deleted(ctx, err)
	}
	z.stage, z.op = deleting, z.await(compute.Delete, z.key.zone, accepted, z.opts.DeleteTimeout)
	return z.next(z.op.Due()), nil
}

func (z *zonal) deleted(ctx context.Context, err error) error {
	z.stage = present
	switch {
	case err == nil || compute.Status(err) == http.StatusNotFound:
		z.announce(ctx, reasonDelete, "Deleted "+z.key.String())
		z.become(fact{stage: absent})
		z.succeed()
		return nil
	case compute.InUse(err):
		return fmt.Errorf("%s will be deleted once no backend service uses it; take it out of them: %w", z.key, err)
	default:
		z.fresh = false
		return fmt.Errorf("deleting %s: %w", z.key, err)
	}
}
