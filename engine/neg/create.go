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

// create makes a NEG that does not exist, if a Service wants it.
func (z *zonal) create(ctx context.Context, mentioning []intent) (time.Duration, error) {
	if z.stage == creating {
		return min(z.next(z.inDoubtUntil), landing/6), nil
	}
	in, found := z.claimant(mentioning, func(in intent) bool { return in.wants(z.key) })
	switch {
	case !found:
		z.succeed()
		if len(mentioning) == 0 {
			z.fact = fact{}
			return 0, nil
		}
		return membership.MaxDriftInterval, nil
	case !in.held() && !z.opts.DryRun:
		return obstaclePoll, nil // The finalizer's own event comes first.
	case z.until(z.retryAt) > 0:
		return z.until(z.retryAt), nil
	}

	// The claim is posted before the live read. A Service that is deleted after that
	// read therefore finds the claim, and keeps its finalizer.
	z.stage, z.owner = creating, in.key()
	z.publish(ctx)
	live, err := z.live.intent(ctx, in.key())
	if err != nil || !live.wants(z.key) || !live.held() && !z.opts.DryRun {
		z.become(fact{stage: absent})
		return z.behind(), err
	}
	port, _ := live.portOf(z.key.name)
	group := z.opts.newGroup(z.key.name, live.key(), port)
	z.mark = markOf(group)
	accepted, err := compute.Call(ctx, z.Account, compute.Insert, z.Compute.Insert, &computepb.InsertNetworkEndpointGroupRequest{
		Project: z.opts.Project, Zone: z.key.zone, NetworkEndpointGroupResource: group, RequestId: z.requestID(),
	}, cloud.Change{Action: "create", Subject: z.key.String(), Detail: "for Service " + live.key().String()})
	switch {
	case z.opts.DryRun:
		z.become(fact{stage: absent})
		return membership.MaxDriftInterval, nil
	case err != nil:
		return z.notCreated(ctx, err)
	}
	z.op = z.await(compute.Insert, z.key.zone, accepted, z.opts.CreateTimeout)
	return z.next(z.op.Due()), nil
}

// claimant returns the eligible Service that gets a name which several want: one that has it
// in another zone, or else in its status, or else the oldest.
func (z *zonal) claimant(mentioning []intent, eligible func(intent) bool) (in intent, found bool) {
	wanting := slices.DeleteFunc(slices.Clone(mentioning), func(in intent) bool { return !eligible(in) })
	if len(wanting) == 0 {
		return in, false
	}
	ownsSibling := func(in intent) bool {
		return slices.ContainsFunc(z.opts.Zones, func(zone string) bool { return z.board.fact(negKey{zone, z.key.name}).owner == in.key() })
	}
	for _, prefer := range []func(intent) bool{ownsSibling, func(in intent) bool { return in.status.names(z.key.name) }} {
		if i := slices.IndexFunc(wanting, prefer); i >= 0 {
			return wanting[i], true
		}
	}
	return wanting[0], true
}

// notCreated ends a pass whose request for creation failed. If the name is taken, the NEG may be ours.
func (z *zonal) notCreated(ctx context.Context, err error) (time.Duration, error) {
	taken := compute.Status(err) == http.StatusConflict || compute.Status(err) == http.StatusNotModified
	if err = z.created(ctx, err); !taken {
		return 0, err
	}
	if unread := z.look(ctx); unread != nil || !z.exists() {
		return 0, errors.Join(err, unread)
	}
	return atOnce, nil
}

// conclude takes in the end of the operation under way.
func (z *zonal) conclude(ctx context.Context, err error) error {
	request := z.op.request
	if z.op = nil; request == compute.Insert {
		return z.created(ctx, err)
	}
	return z.deleted(ctx, err)
}

func (z *zonal) created(ctx context.Context, err error) error {
	switch cloud.Classify(err) {
	case cloud.Succeeded:
		z.succeed()
		z.stage, z.made, z.fresh = present, true, true
		z.announce(ctx, reasonCreate, "Created "+z.key.String())
		return nil
	case cloud.Unanswered:
		z.inDoubtUntil = z.env.Clock.Now().Add(landing)
	default:
		z.inDoubtUntil = time.Time{}
	}
	z.fresh = false
	return fmt.Errorf("creating %s: %w", z.key, err)
}
