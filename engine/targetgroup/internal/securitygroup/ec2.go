package securitygroup

import (
	"context"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/internal/instances"
)

const (
	codeDuplicate     = "InvalidPermission.Duplicate"
	codeRuleNotFound  = "InvalidPermission.NotFound"
	codeQuota         = "RulesPerSecurityGroupLimitExceeded"
	codeGroupNotFound = "InvalidGroup.NotFound"
	codeUnauthorized  = "UnauthorizedOperation"

	pageSize        = 1000
	maxFilterValues = 199
)

func isNotFound(err error) bool {
	return cloud.Code(err) == codeRuleNotFound || cloud.Code(err) == codeGroupNotFound
}

// An ec2Client makes the package's EC2 calls. It reads groups and interfaces by filter,
// because one ID that a stale replica does not know would fail a request by IDs for all of them.
type ec2Client struct {
	account   *cloud.Account
	port      ec2.Port
	instances *instances.Reader
}

// A group is a security group, with its TCP and UDP ingress rules.
type group struct {
	id    groupID
	tags  map[string]string
	rules map[rule]ownership
}

type networkInterface struct {
	id, vpc string
	primary bool
	// groups holds the IDs of its security groups, sorted.
	groups []string
	// blocks holds its delegated prefixes, and each of its addresses as a /32 or /128.
	blocks []netip.Prefix
}

func (n networkInterface) hasPrefix() bool {
	return slices.ContainsFunc(n.blocks, func(b netip.Prefix) bool { return !b.IsSingleIP() })
}

// addressFilter returns the name of the filter that finds an address's interface.
func addressFilter(address netip.Addr) string {
	if address.Is4() {
		return "addresses.private-ip-address"
	}
	return "ipv6-addresses.ipv6-address"
}

func filter[S ~string](name string, values ...S) types.Filter {
	f := types.Filter{Name: &name}
	for _, v := range values {
		f.Values = append(f.Values, string(v))
	}
	return f
}

func (c ec2Client) groups(ctx context.Context, filters ...types.Filter) (found []group, err error) {
	in := &sdk.DescribeSecurityGroupsInput{Filters: filters, MaxResults: new(int32(pageSize))}
	for {
		page, err := cloud.Call(ctx, c.account, ec2.DescribeSecurityGroups, c.port.DescribeSecurityGroups, in)
		if err != nil {
			return nil, err
		}
		for _, g := range page.SecurityGroups {
			found = append(found, parseGroup(g))
		}
		in.NextToken = page.NextToken
		if aws.ToString(in.NextToken) == "" {
			return found, nil
		}
	}
}

func parseGroup(from types.SecurityGroup) group {
	g := group{id: groupID(aws.ToString(from.GroupId)), tags: map[string]string{}, rules: map[rule]ownership{}}
	for _, tag := range from.Tags {
		g.tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	for _, p := range from.IpPermissions {
		r := rule{protocol: protocol(aws.ToString(p.IpProtocol)), from: aws.ToInt32(p.FromPort), to: aws.ToInt32(p.ToPort)}
		if r.protocol != tcp && r.protocol != udp {
			continue
		}
		for _, pair := range p.UserIdGroupPairs {
			r.source = source{group: groupID(aws.ToString(pair.GroupId))}
			g.rules[r] = parseOwnership(aws.ToString(pair.Description))
		}
		addBlock := func(cidr, description *string) {
			if block, err := netip.ParsePrefix(aws.ToString(cidr)); err == nil {
				r.source = source{block: block}
				g.rules[r] = parseOwnership(aws.ToString(description))
			}
		}
		for _, block := range p.IpRanges {
			addBlock(block.CidrIp, block.Description)
		}
		for _, block := range p.Ipv6Ranges {
			addBlock(block.CidrIpv6, block.Description)
		}
	}
	return g
}

// A ruleWriter changes rules of one group, all or none.
type ruleWriter func(ctx context.Context, id groupID, rules []ownedRule) error

func (c ec2Client) authorize(ctx context.Context, id groupID, rules []ownedRule) error {
	in := &sdk.AuthorizeSecurityGroupIngressInput{GroupId: new(string(id)), IpPermissions: permissions(rules)}
	_, err := cloud.Call(ctx, c.account, ec2.AuthorizeIngress, c.port.AuthorizeSecurityGroupIngress, in, changes("authorize rule", id, rules)...)
	return err
}

func (c ec2Client) updateDescriptions(ctx context.Context, id groupID, rules []ownedRule) error {
	in := &sdk.UpdateSecurityGroupRuleDescriptionsIngressInput{GroupId: new(string(id)), IpPermissions: permissions(rules)}
	_, err := cloud.Call(ctx, c.account, ec2.UpdateIngressDescriptions, c.port.UpdateSecurityGroupRuleDescriptionsIngress, in,
		changes("change the owners of rule", id, rules)...)
	return err
}

func (c ec2Client) revoke(ctx context.Context, id groupID, rules []ownedRule) error {
	in := &sdk.RevokeSecurityGroupIngressInput{GroupId: new(string(id)), IpPermissions: permissions(rules)}
	_, err := cloud.Call(ctx, c.account, ec2.RevokeIngress, c.port.RevokeSecurityGroupIngress, in, changes("revoke rule", id, rules)...)
	return err
}

// dryRunRevoke changes nothing, and fails if revoking would not be permitted.
func (c ec2Client) dryRunRevoke(ctx context.Context, id groupID, rules []ownedRule) error {
	in := &sdk.RevokeSecurityGroupIngressInput{GroupId: new(string(id)), IpPermissions: permissions(rules), DryRun: new(true)}
	_, err := cloud.Call(ctx, c.account, ec2.RevokeIngress, c.port.RevokeSecurityGroupIngress, in, changes("check revoking of rule", id, rules)...)
	if cloud.Code(err) == "DryRunOperation" || isNotFound(err) {
		return nil
	}
	return err
}

func permissions(rules []ownedRule) []types.IpPermission {
	all := make([]types.IpPermission, len(rules))
	for i, r := range rules {
		var description *string
		if r.ownership.managed {
			description = new(r.ownership.String())
		}
		all[i] = types.IpPermission{IpProtocol: new(string(r.protocol)), FromPort: &r.from, ToPort: &r.to}
		from := new(r.source.String())
		switch {
		case r.source.group != "":
			all[i].UserIdGroupPairs = []types.UserIdGroupPair{{GroupId: from, Description: description}}
		case r.source.block.Addr().Is4():
			all[i].IpRanges = []types.IpRange{{CidrIp: from, Description: description}}
		default:
			all[i].Ipv6Ranges = []types.Ipv6Range{{CidrIpv6: from, Description: description}}
		}
	}
	return all
}

func changes(action string, id groupID, rules []ownedRule) []cloud.Change {
	all := make([]cloud.Change, len(rules))
	for i, r := range rules {
		all[i] = cloud.Change{Action: action, Subject: string(id), Detail: r.String()}
	}
	return all
}

func (c ec2Client) interfaces(ctx context.Context, filters ...types.Filter) (found []networkInterface, err error) {
	in := &sdk.DescribeNetworkInterfacesInput{Filters: filters, MaxResults: new(int32(pageSize)), IncludeManagedResources: new(true)}
	for {
		page, err := cloud.Call(ctx, c.account, ec2.DescribeNetworkInterfaces, c.port.DescribeNetworkInterfaces, in)
		if err != nil {
			return nil, err
		}
		for _, described := range page.NetworkInterfaces {
			found = append(found, describedInterface(described))
		}
		in.NextToken = page.NextToken
		if aws.ToString(in.NextToken) == "" {
			return found, nil
		}
	}
}

func attachedInterface(from types.InstanceNetworkInterface) networkInterface {
	n := newInterface(from.NetworkInterfaceId, from.Groups)
	n.primary = from.Attachment != nil && aws.ToInt32(from.Attachment.DeviceIndex) == 0 && aws.ToInt32(from.Attachment.NetworkCardIndex) == 0
	n.blocks = slices.Concat(
		blocksOf(from.PrivateIpAddresses, func(a types.InstancePrivateIpAddress) *string { return a.PrivateIpAddress }),
		blocksOf(from.Ipv6Addresses, func(a types.InstanceIpv6Address) *string { return a.Ipv6Address }),
		blocksOf(from.Ipv4Prefixes, func(p types.InstanceIpv4Prefix) *string { return p.Ipv4Prefix }),
		blocksOf(from.Ipv6Prefixes, func(p types.InstanceIpv6Prefix) *string { return p.Ipv6Prefix }))
	return n
}

func describedInterface(from types.NetworkInterface) networkInterface {
	n := newInterface(from.NetworkInterfaceId, from.Groups)
	n.blocks = slices.Concat(
		blocksOf(from.PrivateIpAddresses, func(a types.NetworkInterfacePrivateIpAddress) *string { return a.PrivateIpAddress }),
		blocksOf(from.Ipv6Addresses, func(a types.NetworkInterfaceIpv6Address) *string { return a.Ipv6Address }),
		blocksOf(from.Ipv4Prefixes, func(p types.Ipv4PrefixSpecification) *string { return p.Ipv4Prefix }),
		blocksOf(from.Ipv6Prefixes, func(p types.Ipv6PrefixSpecification) *string { return p.Ipv6Prefix }))
	n.vpc = aws.ToString(from.VpcId)
	return n
}

func newInterface(id *string, groups []types.GroupIdentifier) networkInterface {
	n := networkInterface{id: aws.ToString(id)}
	for _, g := range groups {
		n.groups = append(n.groups, aws.ToString(g.GroupId))
	}
	slices.Sort(n.groups)
	return n
}

func blocksOf[T any](items []T, text func(T) *string) (blocks []netip.Prefix) {
	for _, item := range items {
		if address, err := netip.ParseAddr(aws.ToString(text(item))); err == nil {
			blocks = append(blocks, netip.PrefixFrom(address, address.BitLen()))
		} else if block, err := netip.ParsePrefix(aws.ToString(text(item))); err == nil {
			blocks = append(blocks, block)
		}
	}
	return blocks
}
