package elbv2

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/internal/awsfake"
)

const (
	maxGroups = 3000
	// maxText bounds a setting that is only stored.
	maxText = 1024
)

var (
	groupName  = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9-]{0,30}[A-Za-z0-9])?$`)
	checkPort  = regexp.MustCompile(`^(traffic-port|\d{1,5})$`)
	checkCodes = regexp.MustCompile(`^(\d{1,3}([,-]\d{1,3}){0,100})?$`)
)

// CreateTargetGroup makes a group, and the balancer that its protocol calls for.
// Repeating it with the same settings returns the same group.
func (f *Fake) CreateTargetGroup(ctx context.Context, in *sdk.CreateTargetGroupInput, options ...func(*sdk.Options)) (*sdk.CreateTargetGroupOutput, error) {
	return call(ctx, f, request{"CreateTargetGroup", MutatingBucket, aws.ToString(in.Name), options}, func(c caller) (*sdk.CreateTargetGroupOutput, error) {
		g, err := f.specify(in)
		if err == nil {
			g, err = f.create(c, g, in.Tags)
		}
		if err != nil {
			return nil, err
		}
		return &sdk.CreateTargetGroupOutput{TargetGroups: []types.TargetGroup{g.render()}}, nil
	})
}

func (f *Fake) specify(in *sdk.CreateTargetGroupInput) (Group, error) {
	balancer := NLB
	if isHTTP(in.Protocol) {
		balancer = ALB
	}
	g := DefaultGroup(aws.ToString(in.Name), balancer, f.Region, f.Account, aws.ToString(in.VpcId))
	g.Type, g.IPAddressType = cmp.Or(in.TargetType, types.TargetTypeEnumInstance), cmp.Or(in.IpAddressType, g.IPAddressType)
	g.Protocol, g.Port, g.ProtocolVersion = in.Protocol, aws.ToInt32(in.Port), ptr.Deref(in.ProtocolVersion, g.ProtocolVersion)
	switch {
	case g.Type == types.TargetTypeEnumLambda || g.Type == types.TargetTypeEnumAlb:
		return g, awsfake.NotModelled("targets of type " + string(g.Type))
	case g.Protocol == types.ProtocolEnumGeneve || in.TargetControlPort != nil:
		return g, awsfake.NotModelled("gateway load balancers or the target optimizer")
	case !groupName.MatchString(g.Name):
		return g, invalid("The name '%s' must be 1 to 32 letters, digits and inner hyphens", g.Name)
	case !slices.Contains(g.Type.Values(), g.Type):
		return g, invalid("TargetType must be one of %v", g.Type.Values())
	case !slices.Contains(g.IPAddressType.Values(), g.IPAddressType):
		return g, invalid("IpAddressType must be one of %v", g.IPAddressType.Values())
	case !slices.Contains(g.Protocol.Values(), g.Protocol):
		return g, invalid("Protocol must be one of %v", g.Protocol.Values())
	case in.ProtocolVersion != nil && (balancer != ALB || !slices.Contains([]string{"HTTP1", "HTTP2", "GRPC"}, g.ProtocolVersion)):
		return g, invalid("ProtocolVersion must be HTTP1, HTTP2 or GRPC, and needs the protocol HTTP or HTTPS")
	case g.Port < 1 || g.Port > 65535:
		return g, invalid("Port must be from 1 to 65535")
	case !f.network.HasVPC(g.VPC):
		return g, invalid("The VPC ID '%s' is not found", g.VPC)
	}
	err := g.setHealthCheck(&sdk.ModifyTargetGroupInput{
		HealthCheckEnabled: in.HealthCheckEnabled, HealthCheckProtocol: in.HealthCheckProtocol,
		HealthCheckPort: in.HealthCheckPort, HealthCheckPath: in.HealthCheckPath, Matcher: in.Matcher,
		HealthCheckIntervalSeconds: in.HealthCheckIntervalSeconds, HealthCheckTimeoutSeconds: in.HealthCheckTimeoutSeconds,
		HealthyThresholdCount: in.HealthyThresholdCount, UnhealthyThresholdCount: in.UnhealthyThresholdCount,
	})
	return g, err
}

func isHTTP(p types.ProtocolEnum) bool {
	return p == types.ProtocolEnumHttp || p == types.ProtocolEnumHttps
}

func (f *Fake) create(c caller, g Group, tags []types.Tag) (Group, error) {
	if old, exists := f.GroupNamed(g.Name); exists {
		if !c.sees(old) || old.Type != g.Type || old.IPAddressType != g.IPAddressType || old.VPC != g.VPC || old.Port != g.Port ||
			old.Protocol != g.Protocol || old.ProtocolVersion != g.ProtocolVersion || old.HealthCheck != g.HealthCheck {
			return g, newError("DuplicateTargetGroupName", fmt.Sprintf("A target group named '%s' exists, with different settings", g.Name))
		}
		return old, nil
	}
	if len(f.groups) >= maxGroups {
		return g, newError("TooManyTargetGroups", "The quota of target groups has been reached")
	}
	byKey, err := indexTags(tags)
	if err != nil {
		return g, err
	}
	// A name that is used again gets a new ARN.
	g.ARN = fmt.Sprintf("%s%016x", g.ARN[:strings.LastIndex(g.ARN, "/")+1], f.kernel.Rand().Uint64())
	if err := f.PutGroup(g); err != nil {
		return g, err
	}
	f.groups[g.ARN].tags = byKey
	f.report(Write{ARN: g.ARN, Created: true})
	return g, nil
}

// ModifyTargetGroup changes a group's health check.
func (f *Fake) ModifyTargetGroup(ctx context.Context, in *sdk.ModifyTargetGroupInput, options ...func(*sdk.Options)) (*sdk.ModifyTargetGroupOutput, error) {
	return call(ctx, f, request{"ModifyTargetGroup", MutatingBucket, subject(in.TargetGroupArn, nil), options}, func(c caller) (*sdk.ModifyTargetGroupOutput, error) {
		g, err := f.find(c, aws.ToString(in.TargetGroupArn), f.kernel.Elapsed())
		if err != nil {
			return nil, err
		}
		if err := g.setHealthCheck(in); err != nil {
			return nil, err
		}
		return &sdk.ModifyTargetGroupOutput{TargetGroups: []types.TargetGroup{g.render()}}, f.PutGroup(g)
	})
}

func (g *Group) setHealthCheck(in *sdk.ModifyTargetGroupInput) error {
	for _, number := range []struct {
		name      string
		given     *int32
		low, high int32
	}{
		{"HealthCheckIntervalSeconds", in.HealthCheckIntervalSeconds, 5, 300},
		{"HealthCheckTimeoutSeconds", in.HealthCheckTimeoutSeconds, 2, 120},
		{"HealthyThresholdCount", in.HealthyThresholdCount, 2, 10},
		{"UnhealthyThresholdCount", in.UnhealthyThresholdCount, 2, 10},
	} {
		if n := ptr.Deref(number.given, number.low); n < number.low || n > number.high {
			return invalid("%s must be from %d to %d", number.name, number.low, number.high)
		}
	}
	c := &g.HealthCheck
	c.Interval = time.Duration(ptr.Deref(in.HealthCheckIntervalSeconds, wholeSeconds(c.Interval))) * time.Second
	c.Timeout = time.Duration(ptr.Deref(in.HealthCheckTimeoutSeconds, wholeSeconds(c.Timeout))) * time.Second
	c.HealthyThreshold = cmp.Or(int(aws.ToInt32(in.HealthyThresholdCount)), c.HealthyThreshold)
	c.UnhealthyThreshold = cmp.Or(int(aws.ToInt32(in.UnhealthyThresholdCount)), c.UnhealthyThreshold)
	c.Protocol, c.Port, c.Path = cmp.Or(in.HealthCheckProtocol, c.Protocol), ptr.Deref(in.HealthCheckPort, c.Port), ptr.Deref(in.HealthCheckPath, c.Path)
	if in.Matcher != nil {
		c.Codes = aws.ToString(cmp.Or(in.Matcher.HttpCode, in.Matcher.GrpcCode))
	}
	switch {
	case !checkPort.MatchString(c.Port):
		return invalid("HealthCheckPort must be a port, or traffic-port")
	case len(c.Path) > maxText || c.Path != "" && c.Path[0] != '/':
		return invalid("HealthCheckPath must begin with a slash, and may have %d characters", maxText)
	case !checkCodes.MatchString(c.Codes):
		return invalid("The matcher must list codes or a range, such as 200,202 or 200-299")
	case !ptr.Deref(in.HealthCheckEnabled, true):
		return invalid("Health checks cannot be disabled for targets of type %s", g.Type)
	case !isHTTP(c.Protocol) && (c.Protocol != types.ProtocolEnumTcp || isHTTP(g.Protocol)):
		return invalid("The health check protocol '%s' is not supported for a group of protocol %s", c.Protocol, g.Protocol)
	case in.HealthCheckTimeoutSeconds != nil && c.Timeout > c.Interval:
		return invalid("The health check timeout must not be longer than the interval")
	}
	return nil
}

// DeleteTargetGroup removes a group, with its balancer. A group that is gone is no error.
func (f *Fake) DeleteTargetGroup(ctx context.Context, in *sdk.DeleteTargetGroupInput, options ...func(*sdk.Options)) (*sdk.DeleteTargetGroupOutput, error) {
	return call(ctx, f, request{"DeleteTargetGroup", MutatingBucket, subject(in.TargetGroupArn, nil), options}, func(c caller) (*sdk.DeleteTargetGroupOutput, error) {
		arn := aws.ToString(in.TargetGroupArn)
		g, existed := f.Group(arn)
		if !ValidARN(arn) || !c.sees(g) {
			return nil, invalidARN(arn)
		}
		f.DeleteGroup(arn)
		f.report(Write{ARN: arn, Deleted: existed})
		return &sdk.DeleteTargetGroupOutput{}, nil
	})
}
