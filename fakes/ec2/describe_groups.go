package ec2

import (
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// DescribeSecurityGroups takes ids and the filters group-id, vpc-id, tag-key and tag:KEY.
func (f *Fake) DescribeSecurityGroups(_ context.Context, in *sdk.DescribeSecurityGroupsInput, _ ...func(*sdk.Options)) (*sdk.DescribeSecurityGroupsOutput, error) {
	q := query[SecurityGroup]{
		action: "DescribeSecurityGroups", from: f.groups, notFound: "InvalidGroup.NotFound",
		fields: map[string]func(SecurityGroup) string{
			"group-id": func(g SecurityGroup) string { return g.ID },
			"vpc-id":   func(g SecurityGroup) string { return g.VPC },
		},
		tags: func(g SecurityGroup) map[string]string { return g.Tags },
		ids:  in.GroupIds, filters: in.Filters, maxResults: in.MaxResults, token: in.NextToken, dryRun: in.DryRun,
	}
	if len(in.GroupNames) > 0 {
		q.notModelled = "GroupNames"
	}
	return describe(f, q, func(p page[SecurityGroup]) *sdk.DescribeSecurityGroupsOutput {
		out := &sdk.DescribeSecurityGroupsOutput{NextToken: p.next}
		for _, g := range p.items {
			out.SecurityGroups = append(out.SecurityGroups, types.SecurityGroup{
				GroupId: &g.ID, GroupName: new(g.ID), VpcId: &g.VPC, OwnerId: new(f.Account), Tags: renderTags(g.Tags),
				// The rules that exist when the simulation starts are shown to every read, whatever its lag.
				IpPermissions: f.renderRules(f.rulesAt(max(p.laggingAt, 0), g.ID)),
			})
		}
		return out
	})
}

// renderRules makes one permission of the rules that share a protocol and ports. They must be in order.
func (f *Fake) renderRules(rules []Rule) (all []types.IpPermission) {
	var last Rule
	for _, r := range rules {
		if r.Protocol != last.Protocol || r.FromPort != last.FromPort || r.ToPort != last.ToPort {
			all = append(all, types.IpPermission{IpProtocol: &r.Protocol})
		}
		p := &all[len(all)-1]
		last = r
		if r.hasPorts() {
			p.FromPort, p.ToPort = &r.FromPort, &r.ToPort
		}
		var description *string
		if r.Description != "" {
			description = &r.Description
		}
		switch block, isBlock := r.Block(); {
		case !isBlock:
			p.UserIdGroupPairs = append(p.UserIdGroupPairs, types.UserIdGroupPair{GroupId: &r.Source, UserId: new(f.Account), Description: description})
		case block.Addr().Is4():
			p.IpRanges = append(p.IpRanges, types.IpRange{CidrIp: &r.Source, Description: description})
		default:
			p.Ipv6Ranges = append(p.Ipv6Ranges, types.Ipv6Range{CidrIpv6: &r.Source, Description: description})
		}
	}
	return all
}
