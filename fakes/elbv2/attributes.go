package elbv2

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// The attributes that change what the fake does. The others are only stored.
const (
	deregistrationDelay  = "deregistration_delay.timeout_seconds"
	crossZone            = "load_balancing.cross_zone.enabled"
	terminateConnections = "target_health_state.unhealthy.connection_termination.enabled"
	unhealthyDraining    = "target_health_state.unhealthy.draining_interval_seconds"

	asBalancer = "use_load_balancer_configuration"
)

// An attribute is a target group attribute's default value (standard), and the words and numbers that it allows.
type attribute struct {
	standard  string
	words     []string
	low, high int // Numbers are allowed if high is set.
	anyText   bool
}

func oneOf(standard string, others ...string) attribute {
	return attribute{standard: standard, words: append(others, standard)}
}

func between(low, high int, standard string, others ...string) attribute {
	a := oneOf(standard, others...)
	a.low, a.high = low, high
	return a
}

func (a attribute) allows(value string) bool {
	n, err := strconv.Atoi(value)
	return a.anyText && len(value) <= maxText || slices.Contains(a.words, value) || err == nil && a.high > 0 && a.low <= n && n <= a.high
}

func (g Group) attributeTable() map[string]attribute {
	const day, week, health = "86400", 604800, "target_group_health."
	off, on := oneOf("false", "true"), oneOf("true", "false")
	table := map[string]attribute{
		deregistrationDelay:  between(0, 3600, strconv.Itoa(int(wholeSeconds(g.DeregistrationDelay)))),
		crossZone:            oneOf(asBalancer, "true", "false"),
		"stickiness.enabled": off,
		health + "dns_failover.minimum_healthy_targets.count":                 between(1, g.MaxTargets, "1", "off"),
		health + "dns_failover.minimum_healthy_targets.percentage":            between(1, 100, "off"),
		health + "unhealthy_state_routing.minimum_healthy_targets.count":      between(1, g.MaxTargets, "1"),
		health + "unhealthy_state_routing.minimum_healthy_targets.percentage": between(1, 100, "off"),
	}
	if isHTTP(g.Protocol) {
		table["stickiness.type"] = oneOf("lb_cookie", "app_cookie")
		table["stickiness.lb_cookie.duration_seconds"] = between(1, week, day)
		table["stickiness.app_cookie.duration_seconds"] = between(1, week, day)
		table["stickiness.app_cookie.cookie_name"] = attribute{anyText: true}
		table["slow_start.duration_seconds"] = between(30, 900, "0")
		table["load_balancing.algorithm.type"] = oneOf("round_robin", "least_outstanding_requests", "weighted_random")
		table["load_balancing.algorithm.anomaly_mitigation"] = oneOf("off", "on")
		return table
	}
	table["stickiness.type"] = oneOf("source_ip")
	table["proxy_protocol_v2.enabled"] = off
	table["deregistration_delay.connection_termination.enabled"], table["preserve_client_ip.enabled"] = on, on
	if g.Protocol == types.ProtocolEnumTcp || g.Protocol == types.ProtocolEnumTls {
		table["deregistration_delay.connection_termination.enabled"] = off
		if g.Type == types.TargetTypeEnumIp {
			table["preserve_client_ip.enabled"] = off
		}
	}
	table[terminateConnections] = on
	table[unhealthyDraining] = between(0, 360000, "0")
	return table
}

// balancesAcrossZones reports whether the group's load balancer is cross-zone by default.
func (g Group) balancesAcrossZones() bool { return g.Balancer != NLB }

func (g *group) renderAttributes() []types.TargetGroupAttribute {
	table := g.attributeTable()
	var all []types.TargetGroupAttribute
	for _, key := range slices.Sorted(maps.Keys(table)) {
		value := cmp.Or(g.attributes[key], table[key].standard)
		// The group's settings win, whether a request or a scenario set them.
		switch {
		case key == deregistrationDelay:
			value = table[key].standard
		case key == terminateConnections:
			value = strconv.FormatBool(!g.KeepUnhealthyConnections)
		case key == unhealthyDraining:
			value = strconv.Itoa(int(g.UnhealthyDraining / time.Second))
		case key == crossZone && (value != asBalancer || g.CrossZone != g.balancesAcrossZones()):
			value = strconv.FormatBool(g.CrossZone)
		}
		all = append(all, types.TargetGroupAttribute{Key: &key, Value: &value})
	}
	return all
}

// DescribeTargetGroupAttributes shows every attribute that the group's protocol has.
func (f *Fake) DescribeTargetGroupAttributes(ctx context.Context, in *sdk.DescribeTargetGroupAttributesInput, options ...func(*sdk.Options)) (*sdk.DescribeTargetGroupAttributesOutput, error) {
	return call(ctx, f, request{"DescribeTargetGroupAttributes", DescribeBucket, subject(in.TargetGroupArn, nil), options}, func(c caller) (*sdk.DescribeTargetGroupAttributesOutput, error) {
		g, err := f.current(c, aws.ToString(in.TargetGroupArn))
		if err != nil {
			return nil, err
		}
		return &sdk.DescribeTargetGroupAttributesOutput{Attributes: g.renderAttributes()}, nil
	})
}

// ModifyTargetGroupAttributes sets all of the attributes or none.
func (f *Fake) ModifyTargetGroupAttributes(ctx context.Context, in *sdk.ModifyTargetGroupAttributesInput, options ...func(*sdk.Options)) (*sdk.ModifyTargetGroupAttributesOutput, error) {
	return call(ctx, f, request{"ModifyTargetGroupAttributes", MutatingBucket, subject(in.TargetGroupArn, nil), options}, func(c caller) (*sdk.ModifyTargetGroupAttributesOutput, error) {
		g, err := f.current(c, aws.ToString(in.TargetGroupArn))
		if err != nil {
			return nil, err
		}
		settings, table, changes := g.Group, g.attributeTable(), map[string]string{}
		for _, a := range in.Attributes {
			key, value := aws.ToString(a.Key), aws.ToString(a.Value)
			if rule, known := table[key]; !known {
				return nil, invalid("Target group attribute key '%s' is not recognized for a group of protocol %s", key, g.Protocol)
			} else if !rule.allows(value) {
				return nil, invalid("'%s' is not a valid value of the attribute '%s'", value, key)
			}
			changes[key] = value
			settings.setAttribute(key, value)
		}
		maps.Copy(g.attributes, changes)
		if err := f.PutGroup(settings); err != nil {
			return nil, err
		}
		return &sdk.ModifyTargetGroupAttributesOutput{Attributes: g.renderAttributes()}, nil
	})
}

// setAttribute applies an attribute to the group's settings. The value must have been validated.
func (g *Group) setAttribute(key, value string) {
	switch key {
	case deregistrationDelay:
		seconds, _ := strconv.Atoi(value)
		g.DeregistrationDelay = time.Duration(seconds) * time.Second
	case unhealthyDraining:
		seconds, _ := strconv.Atoi(value)
		g.UnhealthyDraining = time.Duration(seconds) * time.Second
	case crossZone:
		g.CrossZone = value == "true" || value == asBalancer && g.balancesAcrossZones()
	case terminateConnections:
		g.KeepUnhealthyConnections = value == "false"
	}
}
