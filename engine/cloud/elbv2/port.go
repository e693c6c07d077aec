// Package elbv2 is the interface ("port") to Elastic Load Balancing v2. The SDK's client
// satisfies it as it is, and so does the fake.
package elbv2

import (
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/towtank/towtank/engine/cloud"
)

// API is the service's name in injected faults, traces and pacing rules.
const API cloud.API = "elbv2"

// Port has one method per request that the controllers make.
type Port interface {
	DescribeTargetGroups(context.Context, *sdk.DescribeTargetGroupsInput, ...func(*sdk.Options)) (*sdk.DescribeTargetGroupsOutput, error)
	DescribeTargetHealth(context.Context, *sdk.DescribeTargetHealthInput, ...func(*sdk.Options)) (*sdk.DescribeTargetHealthOutput, error)
	RegisterTargets(context.Context, *sdk.RegisterTargetsInput, ...func(*sdk.Options)) (*sdk.RegisterTargetsOutput, error)
	DeregisterTargets(context.Context, *sdk.DeregisterTargetsInput, ...func(*sdk.Options)) (*sdk.DeregisterTargetsOutput, error)
}

var _ Port = (*sdk.Client)(nil)

// The port's operations.
const (
	DescribeTargetGroups cloud.Operation = "elbv2:DescribeTargetGroups"
	DescribeTargetHealth cloud.Operation = "elbv2:DescribeTargetHealth"
	RegisterTargets      cloud.Operation = "elbv2:RegisterTargets"
	DeregisterTargets    cloud.Operation = "elbv2:DeregisterTargets"
)

// Pacing returns rules that stay within the documented token buckets. Bursts
// are a tenth under the service's limits, as requests bunch up on their way there.
func Pacing() []cloud.Rule {
	return []cloud.Rule{
		cloud.MustRule(API, "", 10, 36),
		cloud.MustRule(API, "^(Register|Deregister)Targets$", 4, 18),
	}
}
