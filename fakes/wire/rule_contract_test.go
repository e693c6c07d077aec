package wire_test

import (
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	. "github.com/onsi/gomega"
)

const missingSecurityGroup, ipv6Block = "sg-00000000", "2001:db8::/32"

func ranges(blocks ...string) (all []types.IpRange) {
	for _, block := range blocks {
		all = append(all, types.IpRange{CidrIp: &block})
	}
	return all
}

func tcp(port int32, blocks ...string) types.IpPermission {
	return types.IpPermission{IpProtocol: new("tcp"), FromPort: &port, ToPort: &port, IpRanges: ranges(blocks...)}
}

func described(description string) types.IpPermission {
	p := tcp(80, vpcBlock)
	p.IpRanges[0].Description = &description
	return p
}

func (b backend) fromEverySource(description string) types.IpPermission {
	p := described(description)
	p.Ipv6Ranges = []types.Ipv6Range{{CidrIpv6: new(ipv6Block), Description: &description}}
	p.UserIdGroupPairs = []types.UserIdGroupPair{{GroupId: &b.securityGroup, Description: &description}}
	return p
}

func (b backend) authorize(permissions ...types.IpPermission) error {
	_, err := b.ec2.AuthorizeSecurityGroupIngress(ctx, &sdk.AuthorizeSecurityGroupIngressInput{GroupId: &b.securityGroup, IpPermissions: permissions})
	return err
}

func (b backend) revoke(permissions ...types.IpPermission) error {
	_, err := b.ec2.RevokeSecurityGroupIngress(ctx, &sdk.RevokeSecurityGroupIngressInput{GroupId: &b.securityGroup, IpPermissions: permissions})
	return err
}

func (b backend) redescribe(permissions ...types.IpPermission) error {
	_, err := b.ec2.UpdateSecurityGroupRuleDescriptionsIngress(ctx, &sdk.UpdateSecurityGroupRuleDescriptionsIngressInput{GroupId: &b.securityGroup, IpPermissions: permissions})
	return err
}

func (b backend) permissions() []types.IpPermission {
	return must(b.ec2.DescribeSecurityGroups(ctx, &sdk.DescribeSecurityGroupsInput{GroupIds: []string{b.securityGroup}})).SecurityGroups[0].IpPermissions
}

// rules lists the group's rules, each as PORT SOURCE [DESCRIPTION].
func (b backend) rules() (all []string) {
	for _, p := range b.permissions() {
		add := func(source, description *string) {
			all = append(all, fmt.Sprintf("%d %s [%s]", *p.FromPort, *source, aws.ToString(description)))
		}
		for _, r := range p.IpRanges {
			add(r.CidrIp, r.Description)
		}
		for _, r := range p.Ipv6Ranges {
			add(r.CidrIpv6, r.Description)
		}
		for _, pair := range p.UserIdGroupPairs {
			add(pair.GroupId, pair.Description)
		}
	}
	return all
}

func ruleContract() []clause {
	const duplicate, notFound, invalid = "InvalidPermission.Duplicate", "InvalidPermission.NotFound", "InvalidParameterValue"
	return []clause{
		{"a security group is found by filters, and only an unknown id is an error", func(b backend) {
			in := &sdk.DescribeSecurityGroupsInput{Filters: []types.Filter{filter("vpc-id", b.vpc), filter("group-id", b.securityGroup, missingSecurityGroup)}}
			Expect(must(b.ec2.DescribeSecurityGroups(ctx, in)).SecurityGroups).To(ConsistOf(And(pointTo("GroupId", b.securityGroup), pointTo("VpcId", b.vpc))))
			Expect(b.ec2.DescribeSecurityGroups(ctx, &sdk.DescribeSecurityGroupsInput{GroupIds: []string{missingSecurityGroup}})).Error().To(failWith("InvalidGroup.NotFound"))
		}},
		{"a rule's source is a block of either family, or a group", func(b backend) {
			Expect(b.authorize(b.fromEverySource("a=b,c/d=(e)+f"))).To(Succeed())
			Expect(b.rules()).To(ConsistOf("80 10.0.0.0/16 [a=b,c/d=(e)+f]", "80 2001:db8::/32 [a=b,c/d=(e)+f]", "80 "+b.securityGroup+" [a=b,c/d=(e)+f]"))
		}},
		{"rules come grouped by protocol and ports", func(b backend) {
			Expect(b.authorize(tcp(80, "10.1.0.0/16"), tcp(443, "10.1.0.0/16"))).To(Succeed())
			Expect(b.authorize(tcp(80, "10.2.0.0/16"))).To(Succeed())
			Expect(b.permissions()).To(ConsistOf(
				And(pointTo("ToPort", 80), HaveField("IpRanges", HaveLen(2))), And(pointTo("ToPort", 443), HaveField("IpRanges", HaveLen(1)))))
		}},
		{"a rule for all protocols has no ports", func(b backend) {
			all := tcp(80, vpcBlock)
			all.IpProtocol = new("-1")
			Expect(b.authorize(all)).To(Succeed())
			Expect(b.permissions()).To(ConsistOf(And(pointTo("IpProtocol", "-1"), HaveField("FromPort", BeNil()), HaveField("ToPort", BeNil()))))
		}},
		{"a rule that exists is a duplicate, whatever its description", func(b backend) {
			Expect(b.authorize(described("one"))).To(Succeed())
			Expect(b.authorize(described("other"))).To(failWith(duplicate))
			Expect(b.rules()).To(ConsistOf("80 10.0.0.0/16 [one]"))
		}},
		{"a duplicate spoils its request", func(b backend) {
			Expect(b.authorize(tcp(80, vpcBlock))).To(Succeed())
			Expect(b.authorize(tcp(79, vpcBlock), tcp(80, vpcBlock))).To(failWith(duplicate))
			Expect(b.rules()).To(HaveLen(1))
		}},
		{"a request cannot name a rule twice", func(b backend) {
			Expect(b.authorize(tcp(80, vpcBlock), tcp(80, vpcBlock))).To(failWith(invalid))
		}},
		{"a block is stored in its canonical form", func(b backend) {
			Expect(b.authorize(tcp(80, "100.68.0.18/18"))).To(Succeed())
			Expect(b.rules()).To(ConsistOf("80 100.68.0.0/18 []"))
			Expect(b.authorize(tcp(80, "100.68.0.19/18"))).To(failWith(duplicate))
		}},
		{"a malformed block is refused", func(b backend) {
			Expect(b.authorize(tcp(80, "10.0.0.0/33"))).To(failWith(invalid))
		}},
		{"a rule's port must be in range", func(b backend) {
			Expect(b.authorize(tcp(65536, vpcBlock))).To(failWith(invalid))
		}},
		{"a rule's description has a limited alphabet", func(b backend) {
			Expect(b.authorize(described("a|b"))).To(failWith(invalid))
		}},
		{"a rule needs its group, and its source group", func(b backend) {
			p := tcp(80)
			p.UserIdGroupPairs = []types.UserIdGroupPair{{GroupId: new(missingSecurityGroup)}}
			Expect(b.authorize(p)).To(failWith("InvalidGroup.NotFound"))
			b.securityGroup = missingSecurityGroup
			Expect(b.authorize(tcp(80, vpcBlock))).To(failWith("InvalidGroup.NotFound"))
		}},
		{"a group takes 60 rules of each address family", func(b backend) {
			full := tcp(80)
			for i := range 60 {
				full.IpRanges = append(full.IpRanges, ranges(subnetBlock(i))...)
			}
			Expect(b.authorize(full)).To(Succeed())
			Expect(b.authorize(tcp(81, vpcBlock))).To(failWith("RulesPerSecurityGroupLimitExceeded"))
			other := tcp(81)
			other.Ipv6Ranges = []types.Ipv6Range{{CidrIpv6: new(ipv6Block)}}
			Expect(b.authorize(other)).To(Succeed())
		}},
		{"revoking takes one source, and needs no description", func(b backend) {
			Expect(b.authorize(b.fromEverySource("kept"))).To(Succeed())
			Expect(b.revoke(tcp(80, vpcBlock))).To(Succeed())
			Expect(b.rules()).To(ConsistOf("80 2001:db8::/32 [kept]", "80 "+b.securityGroup+" [kept]"))
		}},
		{"revoking needs the exact ports and block", func(b backend) {
			wide := tcp(80, vpcBlock)
			wide.ToPort = new(int32(90))
			Expect(b.authorize(wide, tcp(443, vpcBlock))).To(Succeed())
			Expect(b.revoke(tcp(80, vpcBlock))).To(failWith(notFound))
			Expect(b.revoke(tcp(443, subnetBlock(0)))).To(failWith(notFound))
		}},
		{"revoking with another description misses", func(b backend) {
			Expect(b.authorize(described("one"))).To(Succeed())
			Expect(b.revoke(described("other"))).To(failWith(notFound))
			Expect(b.revoke(described("one"))).To(Succeed())
		}},
		{"one miss revokes nothing", func(b backend) {
			Expect(b.authorize(tcp(80, vpcBlock))).To(Succeed())
			Expect(b.revoke(tcp(80, vpcBlock), tcp(81, vpcBlock))).To(failWith(notFound))
			Expect(b.rules()).To(HaveLen(1))
		}},
		{"a rule's description can be replaced", func(b backend) {
			Expect(b.authorize(b.fromEverySource("old"))).To(Succeed())
			Expect(b.redescribe(described("new"))).To(Succeed())
			Expect(b.rules()).To(ConsistOf("80 10.0.0.0/16 [new]", HaveSuffix("[old]"), HaveSuffix("[old]")))
		}},
		{"a description that is left out is removed", func(b backend) {
			Expect(b.authorize(described("old"))).To(Succeed())
			Expect(b.redescribe(tcp(80, vpcBlock))).To(Succeed())
			Expect(b.rules()).To(ConsistOf("80 10.0.0.0/16 []"))
		}},
		{"a missing rule cannot be described", func(b backend) {
			Expect(b.redescribe(described("new"))).To(failWith(notFound))
		}},
	}
}
