// Package elb makes the controller's calls for target groups: it looks them up, assumes the roles
// for groups in other accounts, and registers and deregisters their targets.
package elb

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/lru"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/engine/internal/registration"
)

const (
	cacheSize = 4096
	groupTTL  = time.Minute
	vpcTTL    = 5 * time.Minute
)

// ELBv2's error codes for a target group that does not exist, and for a malformed ARN or target.
const (
	CodeGroupNotFound = "TargetGroupNotFound"
	CodeValidation    = "ValidationError"
)

// A Client calls AWS, and caches what rarely changes. It is safe for several workers.
type Client struct {
	env                    engine.Env
	aws                    registration.Cloud
	sessionName            string
	groups, vpcs, sessions *cache.LRUExpireCache

	mu sync.Mutex
	// accounts holds each AWS account's request budget (its client-side rate limiter).
	accounts map[string]*cloud.Account
	// batches maps a [batchKey] to its [lookupQueue].
	batches *lru.Cache
}

// A cacheKey includes the role, because what AWS answers depends on who asks.
type cacheKey struct {
	role Role
	id   string
}

// NewClient returns a client with empty caches.
func NewClient(env engine.Env, aws registration.Cloud, common registration.Common) *Client {
	return &Client{
		env: env, aws: aws, sessionName: sessionName(common.ClusterName),
		groups:   cache.NewLRUExpireCacheWithClock(cacheSize, env.Clock),
		vpcs:     cache.NewLRUExpireCacheWithClock(cacheSize, env.Clock),
		sessions: cache.NewLRUExpireCacheWithClock(cacheSize, env.Clock),
		accounts: map[string]*cloud.Account{"": aws.Account, common.AccountID: aws.Account},
		batches:  lru.New(cacheSize),
	}
}

// SpecOf returns the fields of a binding's spec that its target group determines.
func SpecOf(group types.TargetGroup) v1beta1.TargetGroupBindingSpec {
	spec := v1beta1.TargetGroupBindingSpec{
		TargetGroupARN: aws.ToString(group.TargetGroupArn),
		TargetType:     new(v1beta1.TargetType(group.TargetType)),
		IPAddressType:  new(cmp.Or(v1beta1.IPAddressType(group.IpAddressType), v1beta1.IPv4)),
		VpcID:          aws.ToString(group.VpcId),
	}
	if group.Protocol != "" {
		spec.TargetGroupProtocol = new(v1beta1.Protocol(group.Protocol))
	}
	return spec
}

// describeGroups reads all pages. It calls input as late as it can, so that a batch can grow while the request waits for the rate limiter.
func (c *Client) describeGroups(ctx context.Context, role Role, input func() sdk.DescribeTargetGroupsInput) (groups []types.TargetGroup, _ error) {
	send := func(ctx context.Context, marker *string, options ...func(*sdk.Options)) (*sdk.DescribeTargetGroupsOutput, error) {
		in := input()
		in.Marker = marker
		return c.aws.ELBv2.DescribeTargetGroups(ctx, &in, options...)
	}
	var marker *string
	for {
		page, err := callAs(ctx, c, role, elbv2.DescribeTargetGroups, send, marker)
		if err != nil {
			return nil, err
		}
		groups = append(groups, page.TargetGroups...)
		marker = page.NextMarker
		if aws.ToString(marker) == "" {
			return groups, nil
		}
	}
}

// cacheOnlyMatch caches and returns the one group that a lookup has found.
func (c *Client) cacheOnlyMatch(role Role, matches []types.TargetGroup, err error) (types.TargetGroup, error) {
	if err == nil && len(matches) != 1 {
		err = fmt.Errorf("%d target groups match, not one; name the group by its ARN", len(matches))
	}
	if err != nil {
		return types.TargetGroup{}, err
	}
	c.groups.Add(cacheKey{role, aws.ToString(matches[0].TargetGroupArn)}, matches[0], groupTTL)
	return matches[0], nil
}

// vpcBlocks returns a VPC's CIDR blocks. The VPC of a group that is reached
// through a role has no blocks that we can see, unless it is shared with our account.
func (c *Client) vpcBlocks(ctx context.Context, role Role, vpcID string) ([]netip.Prefix, error) {
	if cached, ok := c.vpcs.Get(cacheKey{role, vpcID}); ok {
		return cached.([]netip.Prefix), nil
	}
	out, err := cloud.Call(ctx, c.aws.Account, ec2.DescribeVpcs, c.aws.EC2.DescribeVpcs, &ec2sdk.DescribeVpcsInput{VpcIds: []string{vpcID}})
	if role.isSet() && cloud.Code(err) == "InvalidVpcID.NotFound" {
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
	c.vpcs.Add(cacheKey{role, vpcID}, blocks, vpcTTL)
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
