package lattice

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/internal/membership"
)

// maxTargets is the most in one call.
const maxTargets = 100

// The reasons of a gate.
const (
	gateHealthy   = "Healthy"
	gateUnchecked = "HealthCheckUnavailable"
	gateInitial   = "Initial"
	gateUnhealthy = "Unhealthy"
	gateUnused    = "Unused"
	gateNoTarget  = "TargetNotFound"
)

// A remote is one target group, as the membership core sees it.
type remote struct {
	*shared
	id, name string
	check    healthCheck
	ticket   cloud.Ticket
	// partial is set when a batch has been applied only in part.
	partial bool
}

func healthOf(status types.TargetStatus) membership.Health {
	switch status {
	case types.TargetStatusHealthy:
		return membership.Health{State: membership.Healthy, Reason: gateHealthy}
	case types.TargetStatusUnavailable:
		return membership.Health{State: membership.Unchecked, Reason: gateUnchecked}
	case types.TargetStatusUnused:
		return membership.Health{State: membership.Idle, Reason: gateUnused, Message: "No Lattice service uses the target group"}
	case types.TargetStatusDraining:
		return membership.Health{State: membership.Draining}
	case types.TargetStatusUnhealthy:
		return membership.Health{State: membership.Checking, Reason: gateUnhealthy, Message: "The target fails its health check"}
	default:
		return membership.Health{State: membership.Checking, Reason: gateInitial, Message: "The target has yet to be checked", FirstCheckPending: true}
	}
}

func (r *remote) List(ctx context.Context) (map[membership.Member]membership.Health, error) {
	all, err := pages(func(token *string) ([]types.TargetSummary, *string, error) {
		out, err := cloud.Call(ctx, r.Account, port.ListTargets, r.Lattice.ListTargets, &sdk.ListTargetsInput{TargetGroupIdentifier: &r.id, NextToken: token, MaxResults: pageSize()})
		if err != nil {
			return nil, nil, err
		}
		return out.Items, out.NextToken, nil
	})
	listed := make(map[membership.Member]membership.Health, len(all))
	for _, t := range all {
		m := membership.Member{ID: aws.ToString(t.Id), Port: aws.ToInt32(t.Port)}
		if ip, err := netip.ParseAddr(m.ID); err == nil {
			m.ID = ip.String() // An IPv6 address has many spellings.
		}
		listed[m] = healthOf(t.Status)
	}
	return listed, err
}

func (r *remote) describe(action string, members []membership.Member) (targets []types.Target, changes []cloud.Change) {
	for _, m := range members {
		targets = append(targets, types.Target{Id: &m.ID, Port: &m.Port})
		changes = append(changes, cloud.Change{Action: action, Subject: r.name, Detail: m.String()})
	}
	return targets, changes
}

func (r *remote) Add(ctx context.Context, batch []membership.Wanted) (membership.Operation, error) {
	targets, changes := r.describe("register target", membership.Members(batch))
	out, err := cloud.Call(ctx, r.Account, port.RegisterTargets, r.Lattice.RegisterTargets, &sdk.RegisterTargetsInput{TargetGroupIdentifier: &r.id, Targets: targets}, changes...)
	if err != nil || out == nil {
		return nil, blame(err)
	}
	return nil, r.refusals(port.RegisterTargets, len(batch), out.Unsuccessful)
}

func (r *remote) Remove(ctx context.Context, batch []membership.Member) (membership.Operation, error) {
	targets, changes := r.describe("deregister target", batch)
	out, err := cloud.Call(ctx, r.Account, port.DeregisterTargets, r.Lattice.DeregisterTargets, &sdk.DeregisterTargetsInput{TargetGroupIdentifier: &r.id, Targets: targets}, changes...)
	if err != nil || out == nil {
		return nil, blame(err)
	}
	return nil, r.refusals(port.DeregisterTargets, len(batch), out.Unsuccessful)
}

// refusals blames a batch for what its reply lists as unsuccessful.
func (r *remote) refusals(op cloud.Operation, sent int, failed []types.TargetFailure) error {
	if len(failed) == 0 {
		return nil
	}
	r.partial = r.partial || len(failed) < sent
	err := refusedItem(op, failed[0].FailureCode, failed[0].FailureMessage)
	if cloud.Code(err) == codeQuota {
		return blame(err)
	}
	return fmt.Errorf("%w: %w", membership.ErrBadMember, err)
}

func blame(err error) error {
	switch cloud.Code(err) {
	case codeValidation:
		return fmt.Errorf("%w: %w", membership.ErrBadMember, err)
	case codeQuota:
		return fmt.Errorf("%w: %w", membership.ErrFull, err)
	default:
		return err
	}
}

func (r *remote) PollWait() time.Duration { return r.Account.Poll(port.ListTargets, &r.ticket) }

func (r *remote) DetectionTime(ctx context.Context) (time.Duration, error) {
	if r.check == (healthCheck{}) {
		if err := r.refreshGroup(ctx, r.id); err != nil {
			return 0, err
		}
		g, _ := r.inventory.group(r.id)
		r.check = g.check
	}
	return r.check.withDefaults().detection(), nil
}
