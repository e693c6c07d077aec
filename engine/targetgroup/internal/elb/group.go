package elb

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/engine/internal/membership"
)

// ReasonGroupNotFound is the reason of the [engine.Problem] for a target group that does not exist.
const ReasonGroupNotFound = "TargetGroupNotFound"

// A Group is one binding's target group. It implements [membership.Remote].
type Group struct {
	// VPCID is looked up if it is empty.
	ARN, VPCID string
	Role       Role

	client  *Client
	tracker Tracker
	// The tickets keep the places of the next poll and the next registration in the rate limiter's queue.
	pollTicket, addTicket cloud.Ticket
	// zones holds the zone with which a target was registered, if any. An address outside the VPC cannot be deregistered without it.
	zones map[membership.Member]string
}

// A Tracker follows a group's reads and registrations, to know which targets of a multi-cluster group belong to the binding.
type Tracker interface {
	AfterList(listed map[membership.Member]membership.Health, readAt time.Time)
	// BeforeRegister stops the registration by returning an error.
	BeforeRegister(ctx context.Context, batch []membership.Member) error
	AfterUnansweredRegister(batch []membership.Member)
}

// NewGroup returns a binding's target group, without calling AWS.
func (c *Client) NewGroup(arn, vpcID string, tracker Tracker) *Group {
	return &Group{ARN: arn, VPCID: vpcID, client: c, tracker: tracker, zones: map[membership.Member]string{}}
}

// Describe returns a recent description of the group.
func (g *Group) Describe(ctx context.Context) (types.TargetGroup, error) {
	if cached, ok := g.client.groups.Get(cacheKey{g.Role, g.ARN}); ok {
		return cached.(types.TargetGroup), nil
	}
	matches, err := g.client.describeGroups(ctx, g.Role, func() sdk.DescribeTargetGroupsInput { return byARN.input(g.ARN) })
	return g.client.cacheOnlyMatch(g.Role, matches, g.readError(err))
}

// List implements [membership.Remote].
func (g *Group) List(ctx context.Context) (map[membership.Member]membership.Health, error) {
	readAt := g.client.env.Clock.Now()
	in := &sdk.DescribeTargetHealthInput{TargetGroupArn: &g.ARN}
	out, err := callAs(ctx, g.client, g.Role, elbv2.DescribeTargetHealth, g.client.aws.ELBv2.DescribeTargetHealth, in)
	if err != nil {
		return nil, g.readError(err)
	}
	listed := make(map[membership.Member]membership.Health, len(out.TargetHealthDescriptions))
	for _, d := range out.TargetHealthDescriptions {
		m := Member(aws.ToString(d.Target.Id), aws.ToInt32(d.Target.Port), aws.ToString(d.Target.QuicServerId))
		listed[m] = health(d.TargetHealth)
		if d.Target.AvailabilityZone != nil && listed[m].State != membership.Draining {
			g.zones[m] = *d.Target.AvailabilityZone
		}
	}
	g.tracker.AfterList(listed, readAt)
	return listed, nil
}

// Member returns a target in canonical form, so that targets can be compared. Package membership calls a target a member.
func Member(id string, port int32, serverID string) membership.Member {
	if ip, err := netip.ParseAddr(id); err == nil {
		id = ip.String()
	}
	return membership.Member{ID: id, Port: port, ServerID: strings.ToLower(serverID)}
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

// Add implements [membership.Remote].
func (g *Group) Add(ctx context.Context, batch []membership.Wanted) (membership.Operation, error) {
	outside, err := g.outsideVPC(ctx, batch)
	if err != nil {
		return nil, err
	}
	members := membership.Members(batch)
	if err := g.tracker.BeforeRegister(ctx, members); err != nil {
		return nil, err
	}
	for _, m := range members {
		delete(g.zones, m)
	}
	for _, w := range outside {
		g.zones[w.Member] = "all"
	}
	err = g.register(ctx, members)
	// A load balancer without cross-zone balancing needs a real zone. Only the message says so.
	// Zone names differ between accounts, so a node's zone will not do for a group in another account.
	if cloud.Code(err) == CodeValidation && strings.Contains(err.Error(), "you must specify an Availability Zone") && len(outside) > 0 && !g.Role.isSet() {
		for _, w := range outside {
			var node corev1.Node
			if err := g.client.env.Client.Get(ctx, client.ObjectKey{Name: w.Pod.Spec.NodeName}, &node, client.UnsafeDisableDeepCopy); err != nil {
				return nil, fmt.Errorf("finding the zone of target %s: %w", w.Member, err)
			}
			g.zones[w.Member] = node.Labels[corev1.LabelTopologyZone]
		}
		err = g.register(ctx, members)
	}
	switch cloud.Classify(err) {
	case cloud.Refused:
		g.client.vpcs.Remove(cacheKey{g.Role, g.VPCID}) // Its blocks may have changed.
	case cloud.Unanswered:
		g.tracker.AfterUnansweredRegister(members)
	default:
	}
	return nil, g.writeError(err)
}

// outsideVPC returns the pods whose addresses are not in the group's VPC. They must be registered with a zone.
func (g *Group) outsideVPC(ctx context.Context, batch []membership.Wanted) (outside []membership.Wanted, _ error) {
	if batch[0].Pod == nil {
		return nil, nil // They are instances.
	}
	if g.VPCID == "" {
		group, err := g.Describe(ctx)
		if err != nil {
			return nil, err
		}
		g.VPCID = aws.ToString(group.VpcId)
	}
	blocks, err := g.client.vpcBlocks(ctx, g.Role, g.VPCID)
	if err != nil {
		return nil, err
	}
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

func (g *Group) register(ctx context.Context, batch []membership.Member) error {
	targets, changes := g.targets("register target", batch)
	in := &sdk.RegisterTargetsInput{TargetGroupArn: &g.ARN, Targets: targets}
	_, err := callAs(ctx, g.client, g.Role, elbv2.RegisterTargets, g.client.aws.ELBv2.RegisterTargets, in, changes...)
	return err
}

// Remove implements [membership.Remote].
func (g *Group) Remove(ctx context.Context, batch []membership.Member) (membership.Operation, error) {
	targets, changes := g.targets("deregister target", batch)
	in := &sdk.DeregisterTargetsInput{TargetGroupArn: &g.ARN, Targets: targets}
	if _, err := callAs(ctx, g.client, g.Role, elbv2.DeregisterTargets, g.client.aws.ELBv2.DeregisterTargets, in, changes...); err != nil {
		return nil, g.writeError(err)
	}
	for _, m := range batch {
		delete(g.zones, m)
	}
	return nil, nil
}

// targets returns a batch as the API takes it, and as the log of changes shows it.
func (g *Group) targets(action string, batch []membership.Member) (targets []types.TargetDescription, changes []cloud.Change) {
	for _, m := range batch {
		target := types.TargetDescription{Id: &m.ID, Port: &m.Port}
		if zone := g.zones[m]; zone != "" {
			target.AvailabilityZone = &zone
		}
		if m.ServerID != "" {
			target.QuicServerId = &m.ServerID
		}
		targets = append(targets, target)
		changes = append(changes, cloud.Change{Action: action, Subject: g.ARN, Detail: m.String()})
	}
	return targets, changes
}

// writeError tells [membership.Set] what the failure of a write means for its batch.
func (g *Group) writeError(err error) error {
	switch cloud.Code(err) {
	case "InvalidTarget", "TooManyRegistrationsForTargetId", CodeValidation:
		return fmt.Errorf("%w: %w", membership.ErrBadMember, err)
	case "TooManyTargets":
		return fmt.Errorf("%w: %w", membership.ErrFull, err)
	case CodeGroupNotFound:
		return engine.Failed(ReasonGroupNotFound, fmt.Errorf("target group %s is %w, %s: %w", g.ARN, membership.ErrGone, notFoundRemedy, err))
	default:
		return err
	}
}

const notFoundRemedy = "or never existed; delete this binding and bind a group that exists"

// readError does not wrap [membership.ErrGone]: a read can be stale, so it never proves that the group is gone.
func (g *Group) readError(err error) error {
	if cloud.Code(err) != CodeGroupNotFound {
		return err
	}
	return engine.Failed(ReasonGroupNotFound, fmt.Errorf("target group %s is gone, %s: %w", g.ARN, notFoundRemedy, err))
}

// PollWait implements [membership.Remote].
func (g *Group) PollWait() time.Duration {
	return g.client.Account(g.Role).Poll(elbv2.DescribeTargetHealth, &g.pollTicket)
}

// AddWait returns how long registrations must wait, so that other groups' deregistrations go first. See [membership.Options.AddWait].
func (g *Group) AddWait() time.Duration {
	return g.client.Account(g.Role).Defer(elbv2.RegisterTargets, &g.addTicket)
}

// DetectionTime implements [membership.Remote].
func (g *Group) DetectionTime(ctx context.Context) (time.Duration, error) {
	group, err := g.Describe(ctx)
	seconds := aws.ToInt32(group.HealthCheckIntervalSeconds)*aws.ToInt32(group.UnhealthyThresholdCount) + aws.ToInt32(group.HealthCheckTimeoutSeconds)
	return time.Duration(seconds) * time.Second, err
}
