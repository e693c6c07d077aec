package elbv2

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsarn "github.com/aws/aws-sdk-go-v2/aws/arn"
	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/towtank/towtank/fakes/internal/awsfake"
)

const (
	maxPageSize = 400
	// maxNamedGroups is the most names or ARNs in one DescribeTargetGroups.
	maxNamedGroups = 20
)

func invalid(format string, args ...any) error {
	return newError("ValidationError", fmt.Sprintf(format, args...))
}

func invalidARN(arn string) error { return invalid("'%s' is not a valid target group ARN", arn) }

func groupNotFound(which string) error {
	return newError("TargetGroupNotFound", fmt.Sprintf("Target group '%s' not found", which))
}

// ValidARN reports whether a text has the form of a target group's ARN.
func ValidARN(arn string) bool {
	parsed, err := awsarn.Parse(arn)
	return err == nil && parsed.Service == "elasticloadbalancing" &&
		strings.HasPrefix(parsed.Resource, "targetgroup/") && strings.Count(parsed.Resource, "/") == 2
}

func (f *Fake) find(c caller, arn string, at time.Duration) (Group, error) {
	if h := f.past[arn]; h != nil {
		if g, exists := h.settings.At(at); exists && c.sees(g) {
			return g, nil
		} else if exists {
			return Group{}, invalidARN(arn) // ELBv2 does not look beyond the caller's account.
		}
	}
	if !ValidARN(arn) {
		return Group{}, invalidARN(arn)
	}
	return Group{}, groupNotFound(arn)
}

// current returns a group as it is now, even while a fault makes reads stale.
func (f *Fake) current(c caller, arn string) (*group, error) {
	_, err := f.find(c, arn, f.kernel.Elapsed())
	return f.groups[arn], err
}

// DescribeTargetGroups finds groups by ARN or by name, or lists them all.
func (f *Fake) DescribeTargetGroups(ctx context.Context, in *sdk.DescribeTargetGroupsInput, options ...func(*sdk.Options)) (*sdk.DescribeTargetGroupsOutput, error) {
	named := slices.Clone(in.Names)
	for _, arn := range in.TargetGroupArns {
		named = append(named, subject(&arn, nil))
	}
	return call(ctx, f, request{"DescribeTargetGroups", DescribeBucket, strings.Join(named, ","), options}, func(c caller) (*sdk.DescribeTargetGroupsOutput, error) {
		groups, err := f.selectGroups(c, in)
		if err != nil {
			return nil, err
		}
		size := maxPageSize
		if in.PageSize != nil {
			size = int(*in.PageSize)
		}
		if size < 1 || size > maxPageSize {
			return nil, invalid("PageSize must be from 1 to %d", maxPageSize)
		}
		page, next, ok := awsfake.Page(groups, in.Marker, size)
		if !ok {
			return nil, invalid("The marker is not valid")
		}
		out := &sdk.DescribeTargetGroupsOutput{NextMarker: next}
		for _, g := range page {
			out.TargetGroups = append(out.TargetGroups, g.render())
		}
		return out, nil
	})
}

func (f *Fake) selectGroups(c caller, in *sdk.DescribeTargetGroupsInput) ([]Group, error) {
	at := f.kernel.ReadTime(api)
	switch {
	case in.LoadBalancerArn != nil:
		return nil, awsfake.NotModelled("load balancer ARNs")
	case len(in.Names) > 0 && len(in.TargetGroupArns) > 0:
		return nil, invalid("Target group names and target group ARNs cannot be specified at the same time")
	case len(in.Names)+len(in.TargetGroupArns) > maxNamedGroups:
		return nil, invalid("You cannot describe more than '%d' target groups at a time", maxNamedGroups)
	case len(in.Names) == 0 && len(in.TargetGroupArns) == 0:
		return slices.DeleteFunc(f.groupsAt(at), func(g Group) bool { return !c.sees(g) }), nil
	}
	var found []Group
	for _, arn := range in.TargetGroupArns {
		g, err := f.find(c, arn, at)
		if err != nil {
			return nil, err
		}
		found = append(found, g)
	}
	for _, name := range in.Names {
		g, exists := f.namedAt(name, at)
		if !exists || !c.sees(g) {
			return nil, groupNotFound(name)
		}
		found = append(found, g)
	}
	return found, nil
}

func (g Group) render() types.TargetGroup {
	check := g.HealthCheck
	out := types.TargetGroup{
		TargetGroupName: &g.Name, TargetGroupArn: &g.ARN, VpcId: &g.VPC,
		TargetType: g.Type, IpAddressType: g.IPAddressType, Protocol: g.Protocol, Port: &g.Port,
		HealthCheckEnabled:         new(!check.Disabled),
		HealthCheckIntervalSeconds: new(wholeSeconds(check.Interval)),
		HealthCheckTimeoutSeconds:  new(wholeSeconds(check.Timeout)),
		HealthyThresholdCount:      new(int32(check.HealthyThreshold)),
		UnhealthyThresholdCount:    new(int32(check.UnhealthyThreshold)),
		HealthCheckProtocol:        check.Protocol, HealthCheckPort: &check.Port,
	}
	if isHTTP(g.Protocol) {
		out.ProtocolVersion = &g.ProtocolVersion
	}
	switch {
	case g.ProtocolVersion == "GRPC":
		out.HealthCheckPath, out.Matcher = new(cmp.Or(check.Path, "/AWS.ALB/healthcheck")), &types.Matcher{GrpcCode: new(cmp.Or(check.Codes, "12"))}
	case isHTTP(check.Protocol):
		out.HealthCheckPath, out.Matcher = new(cmp.Or(check.Path, "/")), &types.Matcher{HttpCode: new(cmp.Or(check.Codes, "200"))}
	}
	return out
}

func wholeSeconds(d time.Duration) int32 { return int32((d + time.Second - 1) / time.Second) }

// DescribeTargetHealth shows the named targets, or all.
func (f *Fake) DescribeTargetHealth(ctx context.Context, in *sdk.DescribeTargetHealthInput, options ...func(*sdk.Options)) (*sdk.DescribeTargetHealthOutput, error) {
	return call(ctx, f, request{"DescribeTargetHealth", DescribeBucket, subject(in.TargetGroupArn, in.Targets), options}, func(c caller) (*sdk.DescribeTargetHealthOutput, error) {
		at := f.kernel.ReadTime(api)
		g, err := f.find(c, aws.ToString(in.TargetGroupArn), at)
		if err != nil {
			return nil, err
		}
		targets := f.TargetsAt(g.ARN, at)
		if len(in.Targets) > 0 {
			if targets, err = g.pick(targets, in.Targets); err != nil {
				return nil, err
			}
		}
		out := &sdk.DescribeTargetHealthOutput{TargetHealthDescriptions: make([]types.TargetHealthDescription, len(targets))}
		for i, t := range targets {
			out.TargetHealthDescriptions[i] = t.render(g)
		}
		return out, nil
	})
}

func (g Group) pick(all []Target, named []types.TargetDescription) ([]Target, error) {
	picked := make([]Target, len(named))
	for i, d := range named {
		key, err := g.keyOf(d)
		if err != nil {
			return nil, err
		}
		var id string
		if d.QuicServerId != nil {
			if id, err = g.serverID(d); err != nil {
				return nil, err
			}
		}
		picked[i] = Target{Key: key, ServerID: id, State: types.TargetHealthStateEnumUnused, Reason: types.TargetHealthReasonEnumNotRegistered}
		if j, found := slices.BinarySearchFunc(all, key, Target.Compare); found && (id == "" || id == all[j].ServerID) {
			picked[i] = all[j]
		}
	}
	return picked, nil
}

func (t Target) render(g Group) types.TargetHealthDescription {
	out := types.TargetHealthDescription{
		Target:       &types.TargetDescription{Id: &t.ID, Port: &t.Port},
		TargetHealth: &types.TargetHealth{State: t.State, Reason: t.Reason},
	}
	if g.Type == types.TargetTypeEnumIp && t.Zone != "" {
		out.Target.AvailabilityZone = &t.Zone
	}
	if t.ServerID != "" {
		out.Target.QuicServerId = &t.ServerID
	}
	if t.Reason != "" {
		out.TargetHealth.Description = new(descriptions[t.Reason])
	}
	return out
}

var descriptions = map[types.TargetHealthReasonEnum]string{
	types.TargetHealthReasonEnumRegistrationInProgress:   "Target registration is in progress",
	types.TargetHealthReasonEnumInitialHealthChecking:    "Initial health checks in progress",
	types.TargetHealthReasonEnumFailedHealthChecks:       "Health checks failed",
	types.TargetHealthReasonEnumTimeout:                  "Request timed out",
	types.TargetHealthReasonEnumNotRegistered:            "Target is not registered to the target group",
	types.TargetHealthReasonEnumNotInUse:                 "Target group is not configured to receive traffic from the load balancer",
	types.TargetHealthReasonEnumInvalidState:             "Target is in the stopped state",
	types.TargetHealthReasonEnumDeregistrationInProgress: "Target deregistration is in progress",
	types.TargetHealthReasonEnumHealthCheckDisabled:      "Health checks are disabled",
}
