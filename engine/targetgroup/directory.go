package targetgroup

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbsdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/engine/internal/registration"
)

const (
	directorySize = 4096
	groupLifetime = time.Minute
	vpcLifetime   = 5 * time.Minute
)

// A directory looks up what rarely changes: target groups and VPC blocks.
type directory struct {
	registration.Cloud
	clock        engine.Clock
	roles        *roles
	seats        *seats
	groups, vpcs *cache.LRUExpireCache
	// lookups serves the webhooks.
	lookups *lookups
}

// A question keys the caches: the answer depends on who asks.
type question struct {
	as role
	id string
}

func newDirectory(env engine.Env, aws registration.Cloud, opts Options) *directory {
	d := &directory{
		Cloud:  aws,
		clock:  env.Clock,
		seats:  &seats{limit: opts.MaxTargets},
		roles:  newRoles(env, aws, opts),
		groups: cache.NewLRUExpireCacheWithClock(directorySize, env.Clock),
		vpcs:   cache.NewLRUExpireCacheWithClock(directorySize, env.Clock),
	}
	d.lookups = newLookups(d)
	return d
}

// describeGroups returns every page of the groups that the input names. It asks for the input once the first request is about to be sent.
func (d *directory) describeGroups(ctx context.Context, as role, input func() elbsdk.DescribeTargetGroupsInput) ([]elbtypes.TargetGroup, error) {
	send := func(ctx context.Context, marker *string, options ...func(*elbsdk.Options)) (*elbsdk.DescribeTargetGroupsOutput, error) {
		in := input()
		in.Marker = marker
		return d.ELBv2.DescribeTargetGroups(ctx, &in, options...)
	}
	var groups []elbtypes.TargetGroup
	for marker := (*string)(nil); ; {
		page, err := callAs(ctx, d.roles, as, elbv2.DescribeTargetGroups, send, marker)
		if err != nil {
			return nil, err
		}
		groups, marker = append(groups, page.TargetGroups...), page.NextMarker
		if aws.ToString(marker) == "" {
			return groups, nil
		}
	}
}

// remember keeps the one group that matched a look-up, and returns it.
func (d *directory) remember(as role, matches []elbtypes.TargetGroup) (elbtypes.TargetGroup, error) {
	if len(matches) != 1 {
		return elbtypes.TargetGroup{}, fmt.Errorf("%d target groups match, not one; name the group by its ARN", len(matches))
	}
	d.groups.Add(question{as, aws.ToString(matches[0].TargetGroupArn)}, matches[0], groupLifetime)
	return matches[0], nil
}

// group returns a recent description of a group, for a pass.
func (d *directory) group(ctx context.Context, as role, arn string) (elbtypes.TargetGroup, error) {
	if known, ok := d.groups.Get(question{as, arn}); ok {
		return known.(elbtypes.TargetGroup), nil
	}
	matches, err := d.describeGroups(ctx, as, func() elbsdk.DescribeTargetGroupsInput { return byARN.input([]string{arn}) })
	if err != nil {
		return elbtypes.TargetGroup{}, err
	}
	return d.remember(as, matches)
}

// blocks returns a recent list of a VPC's associated address blocks. The VPC of a
// group that is reached through a role has none, unless it is shared with our account.
func (d *directory) blocks(ctx context.Context, as role, vpcID string) ([]netip.Prefix, error) {
	if known, ok := d.vpcs.Get(question{as, vpcID}); ok {
		return known.([]netip.Prefix), nil
	}
	out, err := cloud.Call(ctx, d.Account, ec2.DescribeVpcs, d.EC2.DescribeVpcs, &ec2sdk.DescribeVpcsInput{VpcIds: []string{vpcID}})
	if as.set() && cloud.Code(err) == "InvalidVpcID.NotFound" {
		out = &ec2sdk.DescribeVpcsOutput{}
	} else if err != nil {
		return nil, err
	}
	var blocks []netip.Prefix
	for _, vpc := range out.Vpcs {
		for _, cidr := range associatedBlocks(vpc) {
			block, err := netip.ParsePrefix(cidr)
			if err != nil {
				return nil, fmt.Errorf("address block of VPC %s: %w", vpcID, err)
			}
			blocks = append(blocks, block)
		}
	}
	d.vpcs.Add(question{as, vpcID}, blocks, vpcLifetime)
	return blocks, nil
}

func associatedBlocks(vpc ec2types.Vpc) []string {
	var cidrs []string
	add := func(cidr *string, state *ec2types.VpcCidrBlockState) {
		if state != nil && state.State == ec2types.VpcCidrBlockStateCodeAssociated {
			cidrs = append(cidrs, aws.ToString(cidr))
		}
	}
	for _, a := range vpc.CidrBlockAssociationSet {
		add(a.CidrBlock, a.CidrBlockState)
	}
	for _, a := range vpc.Ipv6CidrBlockAssociationSet {
		add(a.Ipv6CidrBlock, a.Ipv6CidrBlockState)
	}
	return cidrs
}
