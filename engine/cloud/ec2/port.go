// Package ec2 is the port to EC2. The SDK's client satisfies it as it is, and
// so does the fake.
package ec2

import (
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/towtank/towtank/engine/cloud"
)

// API is the service's name in faults, traces and pacing rules.
const API cloud.API = "ec2"

// VPCs is the part of EC2 that describes networks.
type VPCs interface {
	DescribeVpcs(context.Context, *sdk.DescribeVpcsInput, ...func(*sdk.Options)) (*sdk.DescribeVpcsOutput, error)
}

var _ VPCs = (*sdk.Client)(nil)

// DescribeVpcs is the operation of [VPCs].
const DescribeVpcs cloud.Operation = "ec2:DescribeVpcs"

// Pacing returns rules that stay within the documented token buckets.
func Pacing() []cloud.Rule {
	return []cloud.Rule{cloud.MustRule(API, "^DescribeVpcs$", 20, 90)}
}
