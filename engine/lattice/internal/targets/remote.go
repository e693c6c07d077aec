package targets

import (
	"context"
	"fmt"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/shared"
)

// A remoteGroup makes the Lattice calls for one target group's [membership.Set], which decides what targets (members) to add and remove.
type remoteGroup struct {
	*shared.Deps
	id, name string
	check    model.HealthCheck
	// ticket keeps the next poll's place in the rate limiter's queue.
	ticket cloud.Ticket
	// partlyApplied is set when Lattice has accepted only some targets of a batch.
	partlyApplied bool
}

func (r *remoteGroup) List(ctx context.Context) (map[membership.Member]membership.Health, error) {
	return r.API.Targets(ctx, r.id)
}

func (r *remoteGroup) Add(ctx context.Context, batch []membership.Wanted) (membership.Operation, error) {
	targets, changes := r.describe("register target", membership.Members(batch))
	out, err := cloud.Call(ctx, r.API.Account, port.RegisterTargets, r.API.Lattice.RegisterTargets, &sdk.RegisterTargetsInput{TargetGroupIdentifier: &r.id, Targets: targets}, changes...)
	if err != nil || out == nil {
		return nil, classify(err)
	}
	return nil, r.itemErrors(port.RegisterTargets, len(batch), out.Unsuccessful)
}

func (r *remoteGroup) Remove(ctx context.Context, batch []membership.Member) (membership.Operation, error) {
	targets, changes := r.describe("deregister target", batch)
	out, err := cloud.Call(ctx, r.API.Account, port.DeregisterTargets, r.API.Lattice.DeregisterTargets, &sdk.DeregisterTargetsInput{TargetGroupIdentifier: &r.id, Targets: targets}, changes...)
	if err != nil || out == nil {
		return nil, classify(err)
	}
	return nil, r.itemErrors(port.DeregisterTargets, len(batch), out.Unsuccessful)
}

func (r *remoteGroup) describe(verb string, members []membership.Member) (targets []types.Target, changes []cloud.Change) {
	for _, m := range members {
		targets = append(targets, types.Target{Id: &m.ID, Port: &m.Port})
		changes = append(changes, cloud.Change{Action: verb, Subject: r.name, Detail: m.String()})
	}
	return targets, changes
}

// itemErrors returns an error for the whole batch if its reply lists any target as unsuccessful.
func (r *remoteGroup) itemErrors(op cloud.Operation, sent int, failed []types.TargetFailure) error {
	if len(failed) == 0 {
		return nil
	}
	r.partlyApplied = r.partlyApplied || len(failed) < sent
	err := api.ItemError(op, failed[0].FailureCode, failed[0].FailureMessage)
	if cloud.Code(err) == api.CodeQuota {
		return classify(err)
	}
	return fmt.Errorf("%w: %w", membership.ErrBadMember, err)
}

// classify marks the errors for which the set tries a smaller batch.
func classify(err error) error {
	switch cloud.Code(err) {
	case api.CodeValidation:
		return fmt.Errorf("%w: %w", membership.ErrBadMember, err)
	case api.CodeQuota:
		return fmt.Errorf("%w: %w", membership.ErrFull, err)
	default:
		return err
	}
}

func (r *remoteGroup) PollWait() time.Duration {
	return r.API.Account.Poll(port.ListTargets, &r.ticket)
}

func (r *remoteGroup) DetectionTime(ctx context.Context) (time.Duration, error) {
	if !r.check.Known() {
		if err := r.Inventory.RefreshGroup(ctx, r.id); err != nil {
			return 0, err
		}
		g, _ := r.Inventory.Group(r.id)
		r.check = g.HealthCheck
	}
	return r.check.DetectionTime(), nil
}
