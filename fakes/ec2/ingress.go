package ec2

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/internal/awsfake"
)

// AuthorizeSecurityGroupIngress adds all of the rules or none.
func (f *Fake) AuthorizeSecurityGroupIngress(_ context.Context, in *sdk.AuthorizeSecurityGroupIngressInput, _ ...func(*sdk.Options)) (*sdk.AuthorizeSecurityGroupIngressOutput, error) {
	w := write[sdk.AuthorizeSecurityGroupIngressInput]{in, in.GroupId, in.DryRun, []string{"GroupId", "IpPermissions"}}
	return changeRules(f, w, in.IpPermissions, f.authorize, &sdk.AuthorizeSecurityGroupIngressOutput{Return: new(true)})
}

// RevokeSecurityGroupIngress removes all of the rules or none. A description
// may be left out, but one that is given must be the rule's.
func (f *Fake) RevokeSecurityGroupIngress(_ context.Context, in *sdk.RevokeSecurityGroupIngressInput, _ ...func(*sdk.Options)) (*sdk.RevokeSecurityGroupIngressOutput, error) {
	w := write[sdk.RevokeSecurityGroupIngressInput]{in, in.GroupId, in.DryRun, []string{"GroupId", "IpPermissions"}}
	return changeRules(f, w, in.IpPermissions, f.revoke, &sdk.RevokeSecurityGroupIngressOutput{Return: new(true)})
}

// UpdateSecurityGroupRuleDescriptionsIngress sets the descriptions of all of the rules or none. A rule
// that is given without a description loses the one it had.
func (f *Fake) UpdateSecurityGroupRuleDescriptionsIngress(_ context.Context, in *sdk.UpdateSecurityGroupRuleDescriptionsIngressInput, _ ...func(*sdk.Options)) (*sdk.UpdateSecurityGroupRuleDescriptionsIngressOutput, error) {
	w := write[sdk.UpdateSecurityGroupRuleDescriptionsIngressInput]{in, in.GroupId, in.DryRun, []string{"GroupId", "IpPermissions"}}
	return changeRules(f, w, in.IpPermissions, f.setDescriptions, &sdk.UpdateSecurityGroupRuleDescriptionsIngressOutput{Return: new(true)})
}

// changeRules serves a request that makes one change to each of its rules, and then gives a fixed reply.
func changeRules[In, Out any](f *Fake, w write[In], permissions []types.IpPermission, change func(group string, rules []Rule) error, reply *Out) (*Out, error) {
	return send(f, w, func() (*Out, error) {
		rules, err := f.requestedRules(*w.subject, permissions)
		if err == nil {
			err = change(*w.subject, rules)
		}
		if err != nil {
			return nil, err
		}
		return reply, nil
	})
}

// requestedRules returns one canonical rule for each source of each permission.
func (f *Fake) requestedRules(group string, permissions []types.IpPermission) ([]Rule, error) {
	if len(permissions) == 0 {
		return nil, refuse("MissingParameter", "The request must contain the parameter IpPermissions")
	}
	var all []Rule
	for _, p := range permissions {
		rules, err := f.rulesOfPermission(group, p)
		if err != nil {
			return nil, err
		}
		for _, given := range rules {
			r, err := f.resolve(given)
			if err != nil {
				return nil, err
			}
			if r.Protocol == icmp && (p.FromPort == nil || p.ToPort == nil) {
				return nil, refuse(codeInvalid, "A rule for icmp needs a type and a code, as FromPort and ToPort")
			}
			all = append(all, r)
		}
	}
	slices.SortFunc(all, Rule.Compare)
	for i, r := range all[1:] {
		if r.Compare(all[i]) == 0 {
			return nil, refuse(codeInvalid, "The same permission (%s) must not appear multiple times", r)
		}
	}
	return all, nil
}

// rulesOfPermission returns one rule for each source.
func (f *Fake) rulesOfPermission(group string, p types.IpPermission) (rules []Rule, err error) {
	if len(p.PrefixListIds) > 0 {
		return nil, awsfake.NotModelled("prefix lists")
	}
	add := func(source, description *string) (isBlock, is6 bool) {
		r := Rule{group, aws.ToString(p.IpProtocol), ptr.Deref(p.FromPort, anyPort), ptr.Deref(p.ToPort, anyPort), aws.ToString(source), aws.ToString(description)}
		rules = append(rules, r)
		block, isBlock := r.Block()
		return isBlock, block.Addr().Is6()
	}
	for _, r := range p.IpRanges {
		if isBlock, is6 := add(r.CidrIp, r.Description); !isBlock || is6 {
			return nil, malformedBlock(aws.ToString(r.CidrIp))
		}
	}
	for _, r := range p.Ipv6Ranges {
		if _, is6 := add(r.CidrIpv6, r.Description); !is6 {
			return nil, malformedBlock(aws.ToString(r.CidrIpv6))
		}
	}
	for _, pair := range p.UserIdGroupPairs {
		if pair.GroupName != nil || pair.VpcId != nil || pair.VpcPeeringConnectionId != nil || pair.PeeringStatus != nil || ptr.Deref(pair.UserId, f.Account) != f.Account {
			return nil, awsfake.NotModelled("source groups by name, in other accounts or in peered VPCs")
		}
		if isBlock, _ := add(pair.GroupId, pair.Description); isBlock {
			return nil, refuse("InvalidGroupId.Malformed", "Invalid id: '%s'", *pair.GroupId)
		}
	}
	if len(rules) == 0 {
		return nil, refuse("MissingParameter", "Each permission must have a source: a CIDR block or a security group")
	}
	return rules, nil
}
