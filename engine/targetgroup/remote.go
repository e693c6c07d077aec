package targetgroup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/engine/internal/membership"
)

const (
	batchSize = 200
	// allZones is the zone of an address outside the group's VPC.
	allZones = "all"

	codeGroupNotFound = "TargetGroupNotFound"
	codeValidation    = "ValidationError"
)

// A remoteGroup is one target group, as the membership core sees it.
type remoteGroup struct {
	*directory
	nodes      client.Reader
	arn, vpcID string
	// role follows the binding's spec, and tracked is nil unless the group is shared.
	role    role
	tracked *trackedTargets
	// unsure holds the recorded targets that a registration of unknown fate may yet bring back. It is nil until the first read.
	unsure members
	// count is the last read, and crowded says that seats were refused by it.
	count   headcount
	crowded bool
	// These keep the places in line of the next poll and the next registration.
	pollTicket, addTicket cloud.Ticket
	// zones holds the zone under which a target was registered, if any: an
	// address outside the VPC cannot be deregistered without it.
	zones map[membership.Member]string
}

func (g *remoteGroup) List(ctx context.Context) (map[membership.Member]membership.Health, error) {
	began := g.clock.Now()
	out, err := callAs(ctx, g.roles, g.role, elbv2.DescribeTargetHealth, g.ELBv2.DescribeTargetHealth,
		&sdk.DescribeTargetHealthInput{TargetGroupArn: &g.arn})
	if err != nil {
		return nil, g.explain(err)
	}
	listed := make(map[membership.Member]membership.Health, len(out.TargetHealthDescriptions))
	for _, d := range out.TargetHealthDescriptions {
		m := memberOf(*d.Target)
		listed[m] = health(d.TargetHealth)
		if d.Target.AvailabilityZone != nil && listed[m].State != membership.Draining {
			g.zones[m] = *d.Target.AvailabilityZone
		}
	}
	if g.seats.limit > 0 {
		g.count, g.crowded = headcount{sets.KeySet(listed), began}, false
	}
	if g.unsure == nil {
		g.unsure = members{}
		if g.tracked != nil { // What an earlier process recorded, and is not there, may be on its way.
			g.unsure = g.tracked.ours.Clone()
			maps.DeleteFunc(g.unsure, func(m membership.Member, _ sets.Empty) bool { return listed[m].State.Present() })
		}
	}
	return listed, nil
}

// memberOf spells a target in the one way in which members are compared.
func memberOf(t types.TargetDescription) membership.Member {
	m := membership.Member{ID: aws.ToString(t.Id), Port: aws.ToInt32(t.Port), ServerID: strings.ToLower(aws.ToString(t.QuicServerId))}
	if ip, err := netip.ParseAddr(m.ID); err == nil {
		m.ID = ip.String()
	}
	return m
}

func health(h *types.TargetHealth) membership.Health {
	if h == nil {
		return membership.Health{State: membership.Checking}
	}
	result := membership.Health{State: membership.Checking, Reason: string(h.Reason), Message: aws.ToString(h.Description)}
	switch h.State {
	case types.TargetHealthStateEnumHealthy:
		result.State = membership.Healthy
	case types.TargetHealthStateEnumInitial:
		result.FirstCheckPending = true
	case types.TargetHealthStateEnumDraining:
		result.State = membership.Draining
	case types.TargetHealthStateEnumUnhealthyDraining:
		// It has failed its checks, and stays registered unless the reason says otherwise.
		if h.Reason == types.TargetHealthReasonEnumDeregistrationInProgress {
			result.State = membership.Draining
		}
	case types.TargetHealthStateEnumUnused, types.TargetHealthStateEnumUnavailable:
		result.State = membership.Idle
	default:
	}
	if h.Reason == types.TargetHealthReasonEnumNotRegistered {
		result.State = membership.Unlisted
	}
	return result
}

func (g *remoteGroup) Add(ctx context.Context, batch []membership.Wanted) (membership.Operation, error) {
	outside, err := g.outsideVPC(ctx, batch)
	if err != nil {
		return nil, err
	}
	if g.tracked != nil {
		if err := g.seats.take(g, membership.Members(batch), g.clock.Now()); err != nil {
			g.crowded = true
			return nil, err
		}
		if err := g.tracked.track(ctx, membership.Members(batch)); err != nil {
			return nil, err
		}
	}
	for _, w := range batch {
		delete(g.zones, w.Member)
	}
	for _, w := range outside {
		g.zones[w.Member] = allZones
	}
	err = g.register(ctx, batch)
	if cloud.Code(err) == codeValidation && strings.Contains(err.Error(), "you must specify an Availability Zone") && len(outside) > 0 && !g.role.set() {
		// A balancer without cross-zone balancing needs a real zone. In another account, ours have other names.
		for _, w := range outside {
			var node corev1.Node
			if err := g.nodes.Get(ctx, client.ObjectKey{Name: w.Pod.Spec.NodeName}, &node, client.UnsafeDisableDeepCopy); err != nil {
				return nil, fmt.Errorf("finding the zone of target %s: %w", w.Member, err)
			}
			g.zones[w.Member] = node.Labels[corev1.LabelTopologyZone]
		}
		err = g.register(ctx, batch)
	}
	if class := cloud.Classify(err); class == cloud.Refused {
		g.vpcs.Remove(question{g.role, g.vpcID}) // Its blocks may have changed.
	} else if class == cloud.Unanswered && g.tracked != nil {
		g.unsure.Insert(membership.Members(batch)...)
	}
	return nil, g.blame(err)
}

func (g *remoteGroup) outsideVPC(ctx context.Context, batch []membership.Wanted) ([]membership.Wanted, error) {
	if batch[0].Pod == nil {
		return nil, nil // Instances have no zone.
	}
	if g.vpcID == "" {
		group, err := g.group(ctx, g.role, g.arn)
		if err != nil {
			return nil, g.explain(err)
		}
		g.vpcID = aws.ToString(group.VpcId)
	}
	blocks, err := g.blocks(ctx, g.role, g.vpcID)
	if err != nil {
		return nil, err
	}
	var outside []membership.Wanted
	for _, w := range batch {
		ip, err := netip.ParseAddr(w.ID)
		if err != nil {
			return nil, fmt.Errorf("target of pod %s: %w", w.Pod.Name, err)
		}
		if !slices.ContainsFunc(blocks, func(b netip.Prefix) bool { return b.Contains(ip) }) {
			outside = append(outside, w)
		}
	}
	return outside, nil
}

func (g *remoteGroup) register(ctx context.Context, batch []membership.Wanted) error {
	in := &sdk.RegisterTargetsInput{TargetGroupArn: &g.arn}
	for _, w := range batch {
		in.Targets = append(in.Targets, g.describe(w.Member))
	}
	_, err := callAs(ctx, g.roles, g.role, elbv2.RegisterTargets, g.ELBv2.RegisterTargets, in, g.changes("register target", in.Targets)...)
	return err
}

func (g *remoteGroup) Remove(ctx context.Context, batch []membership.Member) (membership.Operation, error) {
	in := &sdk.DeregisterTargetsInput{TargetGroupArn: &g.arn}
	for _, m := range batch {
		in.Targets = append(in.Targets, g.describe(m))
	}
	changes := g.changes("deregister target", in.Targets)
	if _, err := callAs(ctx, g.roles, g.role, elbv2.DeregisterTargets, g.ELBv2.DeregisterTargets, in, changes...); err != nil {
		return nil, g.blame(err)
	}
	for _, m := range batch {
		delete(g.zones, m)
	}
	return nil, nil
}

func (g *remoteGroup) describe(m membership.Member) types.TargetDescription {
	target := types.TargetDescription{Id: &m.ID, Port: &m.Port}
	if zone := g.zones[m]; zone != "" {
		target.AvailabilityZone = &zone
	}
	if m.ServerID != "" {
		target.QuicServerId = &m.ServerID
	}
	return target
}

func (g *remoteGroup) changes(action string, targets []types.TargetDescription) []cloud.Change {
	changes := make([]cloud.Change, len(targets))
	for i, t := range targets {
		changes[i] = cloud.Change{Action: action, Subject: g.arn, Detail: memberOf(t).String()}
	}
	return changes
}

// blame says what the failure of a write means for its batch.
func (g *remoteGroup) blame(err error) error {
	switch cloud.Code(err) {
	case "InvalidTarget", "TooManyRegistrationsForTargetId", codeValidation:
		return fmt.Errorf("%w: %w", membership.ErrBadMember, err)
	case "TooManyTargets":
		return fmt.Errorf("%w: %w", membership.ErrFull, err)
	case codeGroupNotFound:
		return g.notFound(membership.ErrGone, err)
	default:
		return err
	}
}

// explain is for reads, which can be stale, and so never prove the group gone.
func (g *remoteGroup) explain(err error) error {
	if cloud.Code(err) == codeGroupNotFound {
		return g.notFound(errors.New("gone"), err)
	}
	return err
}

func (g *remoteGroup) notFound(gone, cause error) error {
	return engine.Failed(reasonGroupNotFound, fmt.Errorf(
		"target group %s is %w, or never existed; delete this binding and bind a group that exists: %w", g.arn, gone, cause))
}

func (g *remoteGroup) PollWait() time.Duration {
	return g.roles.account(g.role).Poll(elbv2.DescribeTargetHealth, &g.pollTicket)
}

func (g *remoteGroup) addWait() time.Duration {
	return g.roles.account(g.role).Defer(elbv2.RegisterTargets, &g.addTicket)
}

func (g *remoteGroup) DetectionTime(ctx context.Context) (time.Duration, error) {
	group, err := g.group(ctx, g.role, g.arn)
	seconds := aws.ToInt32(group.HealthCheckIntervalSeconds)*aws.ToInt32(group.UnhealthyThresholdCount) +
		aws.ToInt32(group.HealthCheckTimeoutSeconds)
	return time.Duration(seconds) * time.Second, g.explain(err)
}
