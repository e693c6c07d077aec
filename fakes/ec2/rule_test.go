package ec2_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/sim"
)

// underTest runs fn in a process whose reads lag, and gives it a minute.
func underTest(k *sim.Kernel, fn func()) {
	p := k.NewProcess("client")
	p.UnderTest = true
	p.Go(sim.Activity{}, fn)
	k.Advance(time.Minute)
}

var _ = Describe("an ingress rule", func() {
	var (
		ctx  = context.Background()
		k    *sim.Kernel
		fake *ec2.Fake
	)
	BeforeEach(func() {
		k = sim.New(sim.Options{})
		DeferCleanup(k.Close)
		fake = ec2.New(k)
		fake.PutSecurityGroup(ec2.SecurityGroup{ID: "nodes", VPC: "vpc", Tags: map[string]string{"cluster": "owned"}})
		fake.PutSecurityGroup(ec2.SecurityGroup{ID: "balancer", VPC: "vpc"})
		fake.PutSecurityGroup(ec2.SecurityGroup{ID: "far", VPC: "other"})
	})
	from := func(source string) ec2.Rule {
		return ec2.Rule{Group: "nodes", Protocol: "tcp", FromPort: 80, ToPort: 80, Source: source}
	}
	permission := func(description string) []types.IpPermission {
		return []types.IpPermission{{
			IpProtocol: new("tcp"), FromPort: new(int32(80)), ToPort: new(int32(80)),
			IpRanges: []types.IpRange{{CidrIp: new("10.0.0.0/8"), Description: &description}},
		}}
	}
	authorize := func(p []types.IpPermission) error {
		_, err := fake.AuthorizeSecurityGroupIngress(ctx, &sdk.AuthorizeSecurityGroupIngressInput{GroupId: new("nodes"), IpPermissions: p})
		return err
	}

	DescribeTable("is refused",
		func(spoil func(*types.IpPermission), want OmegaMatcher) {
			p := permission("")
			spoil(&p[0])
			Expect(authorize(p)).To(want)
			Expect(fake.Rules()).To(BeEmpty())
		},
		Entry("without a protocol", func(p *types.IpPermission) { p.IpProtocol = nil }, failWith("InvalidParameterValue")),
		Entry("without ports", func(p *types.IpPermission) { p.FromPort, p.ToPort = nil, nil }, failWith("InvalidParameterValue")),
		Entry("with its ports reversed", func(p *types.IpPermission) { *p.ToPort = 79 }, failWith("InvalidParameterValue")),
		Entry("for one code of all ICMP types", func(p *types.IpPermission) { *p.IpProtocol, *p.FromPort = "icmp", -1 }, failWith("InvalidParameterValue")),
		Entry("without a source", func(p *types.IpPermission) { p.IpRanges = nil }, failWith("MissingParameter")),
		Entry("with a block of the wrong family", func(p *types.IpPermission) { *p.IpRanges[0].CidrIp = "::/0" }, failWith("InvalidParameterValue")),
		Entry("with a group for a block", func(p *types.IpPermission) { *p.IpRanges[0].CidrIp = "balancer" }, failWith("InvalidParameterValue")),
		Entry("with a long description", func(p *types.IpPermission) { *p.IpRanges[0].Description = strings.Repeat("a", 256) }, failWith("InvalidParameterValue")),
		Entry("from a group of another VPC", func(p *types.IpPermission) { p.UserIdGroupPairs = []types.UserIdGroupPair{{GroupId: new("far")}} }, failWith("InvalidGroup.NotFound")),
		Entry("from a group by name", func(p *types.IpPermission) {
			p.UserIdGroupPairs = []types.UserIdGroupPair{{GroupName: new("balancer")}}
		}, MatchError(errors.ErrUnsupported)),
		Entry("from a prefix list", func(p *types.IpPermission) { p.PrefixListIds = []types.PrefixListId{{}} }, MatchError(errors.ErrUnsupported)),
	)

	It("is put and deleted by its canonical form", func() {
		Expect(fake.PutRule(ec2.Rule{Group: "nodes", Protocol: "6", FromPort: 80, ToPort: 80, Source: "10.1.2.3/8", Description: "old"})).To(Succeed())
		Expect(fake.PutRule(from("10.0.0.0/8"))).To(Succeed())
		Expect(fake.Rules()).To(ConsistOf(from("10.0.0.0/8")))
		fake.DeleteRule(from("10.9.9.9/8"))
		Expect(fake.Rules()).To(BeEmpty())
	})

	It("counts in both families if its source is a group", func() {
		fake.SetQuotas(ec2.Quotas{RulesPerGroup: 2})
		Expect(errors.Join(fake.PutRule(from("balancer")), fake.PutRule(from("10.0.0.0/8")), fake.PutRule(from("::/0")))).To(Succeed())
		for _, source := range []string{"nodes", "0.0.0.0/0", "2001:db8::/32"} {
			Expect(fake.PutRule(from(source))).To(failWith("RulesPerSecurityGroupLimitExceeded"))
		}
	})

	It("keeps its source group from deletion, and goes with its own", func() {
		Expect(errors.Join(fake.PutRule(from("balancer")), fake.PutRule(from("nodes")))).To(Succeed())
		Expect(fake.DeleteSecurityGroup("balancer")).To(MatchError(ContainSubstring("is the source of the rule")))
		Expect(errors.Join(fake.DeleteSecurityGroup("nodes"), fake.DeleteSecurityGroup("balancer"))).To(Succeed())
		Expect(fake.Rules()).To(BeEmpty())
	})

	It("is observed before and after each change, with its caller", func() {
		var seen []string
		text := func(r *ec2.Rule) string {
			if r == nil {
				return "none"
			}
			return r.Description
		}
		fake.ObserveRules(func(old, current *ec2.Rule) {
			seen = append(seen, fmt.Sprintf("%s to %s, requested %t", text(old), text(current), k.Caller() != nil))
		})
		var errs [2]error
		underTest(k, func() {
			errs[0] = authorize(permission("a"))
			_, errs[1] = fake.UpdateSecurityGroupRuleDescriptionsIngress(ctx, &sdk.UpdateSecurityGroupRuleDescriptionsIngressInput{GroupId: new("nodes"), IpPermissions: permission("b")})
		})
		Expect(errors.Join(errs[:]...)).To(Succeed())
		fake.DeleteRule(from("10.0.0.0/8"))
		Expect(seen).To(Equal([]string{"none to a, requested true", "a to b, requested true", "b to none, requested false"}))
	})

	It("shows only after the lag, unless the world began with it", func() {
		fake.ReadLag = sim.Range{Min: 5 * time.Second, Max: 5 * time.Second}
		Expect(fake.PutRule(from("192.168.0.0/16"))).To(Succeed())
		var shown []int
		var errs []error
		underTest(k, func() {
			for range 2 {
				errs = append(errs, authorize(permission("")))
				out, _ := fake.DescribeSecurityGroups(ctx, &sdk.DescribeSecurityGroupsInput{GroupIds: []string{"nodes"}})
				shown = append(shown, len(out.SecurityGroups[0].IpPermissions[0].IpRanges))
				k.Sleep(5 * time.Second)
			}
		})
		Expect(shown).To(Equal([]int{1, 2}))
		Expect(errs).To(HaveExactElements(Succeed(), failWith("InvalidPermission.Duplicate")))
	})

	It("draws on its action's bucket", func() {
		fake.SetWriteLimit("AuthorizeSecurityGroupIngress", sim.RateLimit{Burst: 1, PerSecond: 1})
		Expect(authorize(permission(""))).To(Succeed())
		Expect(authorize(permission(""))).To(failWith("RequestLimitExceeded"))
	})

	It("is in a group that is found by tag and in pages, but not by name", func() {
		for _, f := range []types.Filter{{Name: new("tag-key"), Values: []string{"cluster"}}, {Name: new("tag:cluster"), Values: []string{"owned"}}} {
			Expect(fake.DescribeSecurityGroups(ctx, &sdk.DescribeSecurityGroupsInput{Filters: []types.Filter{f}})).To(
				HaveField("SecurityGroups", ConsistOf(HaveField("GroupId", HaveValue(Equal("nodes"))))))
		}
		Expect(fake.DescribeSecurityGroups(ctx, &sdk.DescribeSecurityGroupsInput{GroupNames: []string{"nodes"}})).Error().To(MatchError(errors.ErrUnsupported))
		for i := range 3 {
			fake.PutSecurityGroup(ec2.SecurityGroup{ID: fmt.Sprint(i), VPC: "vpc"})
		}
		page, err := fake.DescribeSecurityGroups(ctx, &sdk.DescribeSecurityGroupsInput{MaxResults: new(int32(5))})
		Expect(page, err).To(HaveField("SecurityGroups", HaveLen(5)))
		Expect(fake.DescribeSecurityGroups(ctx, &sdk.DescribeSecurityGroupsInput{NextToken: page.NextToken})).To(HaveField("SecurityGroups", HaveLen(1)))
	})
})
