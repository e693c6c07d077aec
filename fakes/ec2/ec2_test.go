package ec2_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/sim"
)

func failWith(code string) OmegaMatcher { return WithTransform(cloud.Code, Equal(code)) }

var _ = Describe("fake EC2", func() {
	var (
		ctx  = context.Background()
		k    *sim.Kernel
		fake *ec2.Fake
	)
	subnet := func(id, block string) error {
		return fake.PutSubnet(ec2.Subnet{ID: id, VPC: "vpc", Zone: "a", Block: netip.MustParsePrefix(block)})
	}
	BeforeEach(func() {
		k = sim.New(sim.Options{})
		DeferCleanup(k.Close)
		fake = ec2.New(k)
		fake.PutVPC(ec2.VPC{ID: "vpc", Blocks: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/16"), netip.MustParsePrefix("2001:db8::/56")}})
		Expect(subnet("small", "10.0.0.0/28")).To(Succeed())
	})

	It("gives a /28 eleven addresses, and one back after its cool-down", func() {
		first, err := fake.AssignAddresses("vpc", "a")
		Expect(fmt.Sprint(first, err)).To(Equal("[10.0.0.4 2001:db8::a00:4] <nil>"))
		for range 10 {
			Expect(fake.AssignAddresses("vpc", "a")).Error().NotTo(HaveOccurred())
		}
		fake.ReleaseAddresses(first)
		Expect(fake.AssignAddresses("vpc", "a")).Error().To(MatchError(ContainSubstring("no subnet in a has a free address")))
		k.Advance(ec2.AddressCoolDown)
		Expect(fake.AssignAddresses("vpc", "a")).To(Equal(first))
		Expect(fake.DeleteSubnet("small")).To(MatchError(ContainSubstring("in use")))
	})

	It("adds a subnet's outside block to its VPC, and refuses an overlap", func() {
		Expect(subnet("clash", "10.0.0.0/24")).To(MatchError(ContainSubstring("overlaps")))
		Expect(subnet("pods", "100.64.0.0/16")).To(Succeed())
		out, err := fake.DescribeVpcs(ctx, &sdk.DescribeVpcsInput{VpcIds: []string{"vpc"}})
		Expect(err).NotTo(HaveOccurred())
		Expect(out.Vpcs[0].CidrBlockAssociationSet).To(HaveExactElements(
			HaveField("CidrBlock", HaveValue(Equal("10.0.0.0/16"))), HaveField("CidrBlock", HaveValue(Equal("100.64.0.0/16")))))
		Expect(out.Vpcs[0].Ipv6CidrBlockAssociationSet).To(HaveLen(1))
		Expect(fake.DescribeSubnets(ctx, &sdk.DescribeSubnetsInput{})).To(HaveField("Subnets", HaveLen(2)))
	})

	It("filters and pages instances, and never revives a terminated one", func() {
		for i := range 7 {
			Expect(fake.Launch(ec2.Instance{ID: fmt.Sprint("i-", i), VPC: "vpc", Zone: "a"})).Error().NotTo(HaveOccurred())
		}
		Expect(fake.SetState("i-0", types.InstanceStateNameTerminated)).To(Succeed())
		Expect(fake.SetState("i-0", types.InstanceStateNameRunning)).NotTo(Succeed())

		in := &sdk.DescribeInstancesInput{MaxResults: new(int32(5)), Filters: []types.Filter{{Name: new("instance-state-name"), Values: []string{"running"}}}}
		page, err := fake.DescribeInstances(ctx, in)
		Expect(err).NotTo(HaveOccurred())
		Expect(page.Reservations).To(HaveLen(5))
		in.NextToken = page.NextToken
		Expect(fake.DescribeInstances(ctx, in)).To(And(HaveField("Reservations", HaveLen(1)), HaveField("NextToken", BeNil())))
	})

	It("refuses unknown ids and filters", func() {
		Expect(fake.DescribeVpcs(ctx, &sdk.DescribeVpcsInput{VpcIds: []string{"vpc", "other"}})).Error().To(failWith("InvalidVpcID.NotFound"))
		Expect(fake.DescribeInstances(ctx, &sdk.DescribeInstancesInput{InstanceIds: []string{"i-1"}})).Error().To(failWith("InvalidInstanceID.NotFound"))
		Expect(fake.DescribeVpcs(ctx, &sdk.DescribeVpcsInput{Filters: []types.Filter{{Name: new("owner-id")}}})).Error().To(MatchError(errors.ErrUnsupported))
	})

	Describe("an interface", func() {
		serial := 0
		create := func() error {
			serial++
			_, err := fake.CreateNetworkInterface(ctx, &sdk.CreateNetworkInterfaceInput{SubnetId: new("small"), ClientToken: new(fmt.Sprint(serial))})
			return err
		}

		It("needs a token, an address and room in the quota", func() {
			Expect(fake.CreateNetworkInterface(ctx, &sdk.CreateNetworkInterfaceInput{SubnetId: new("small")})).Error().To(failWith("MissingParameter"))
			for range 11 {
				Expect(create()).To(Succeed())
			}
			Expect(create()).To(failWith("InsufficientFreeAddressesInSubnet"))
			fake.SetQuotas(ec2.Quotas{Interfaces: 11})
			Expect(create()).To(failWith("NetworkInterfaceLimitExceeded"))
		})

		It("draws on its action's own bucket", func() {
			fake.SetWriteLimit("CreateNetworkInterface", sim.RateLimit{Burst: 1, PerSecond: 1})
			Expect(create()).To(Succeed())
			Expect(create()).To(failWith("RequestLimitExceeded"))
			Expect(fake.DeleteNetworkInterface(ctx, &sdk.DeleteNetworkInterfaceInput{NetworkInterfaceId: &fake.Interfaces()[0].ID})).Error().NotTo(HaveOccurred())
		})

		It("takes no parameter that is not modelled", func() {
			Expect(fake.CreateNetworkInterface(ctx, &sdk.CreateNetworkInterfaceInput{SubnetId: new("small"), Ipv6PrefixCount: new(int32(1))})).Error().To(MatchError(errors.ErrUnsupported))
		})

		It("shows to the process under test only after the lag", func() {
			fake.ReadLag = sim.Range{Min: 5 * time.Second, Max: 5 * time.Second}
			Expect(create()).To(Succeed())
			var shown []int
			reader := k.NewProcess("reader")
			reader.UnderTest = true
			reader.Go(sim.Activity{}, func() {
				for range 2 {
					out, _ := fake.DescribeNetworkInterfaces(ctx, &sdk.DescribeNetworkInterfacesInput{})
					shown = append(shown, len(out.NetworkInterfaces))
					k.Sleep(5 * time.Second)
				}
			})
			k.Advance(time.Minute)
			Expect(shown).To(Equal([]int{0, 1}))
		})

		It("outlives its instance unless it is marked, and a trunk's branches always do", func() {
			Expect(fake.Launch(ec2.Instance{ID: "i", VPC: "vpc", Zone: "a", Type: "m5.large"})).Error().NotTo(HaveOccurred())
			for _, i := range []ec2.Interface{
				{ID: "a-trunk", Type: "trunk", Attachment: ec2.Attachment{Instance: "i", DeleteOnTermination: true}},
				{ID: "branch", Association: ec2.Association{Trunk: "a-trunk", VLAN: 1}},
				{ID: "kept", Attachment: ec2.Attachment{Instance: "i"}},
			} {
				i.Subnet, i.Status = "small", "in-use"
				Expect(fake.PutInterface(i)).To(Succeed())
			}
			Expect(fake.SetState("i", types.InstanceStateNameTerminated)).To(Succeed())
			Expect(fake.Interfaces()).To(And(HaveExactElements(HaveField("ID", "branch"), HaveField("ID", "kept")), HaveEach(HaveField("Status", types.NetworkInterfaceStatusAvailable))))
		})
	})

	It("throttles each action by itself, and unbounded requests sooner", func() {
		for range 50 {
			Expect(fake.DescribeVpcs(ctx, &sdk.DescribeVpcsInput{})).Error().NotTo(HaveOccurred())
		}
		Expect(fake.DescribeVpcs(ctx, &sdk.DescribeVpcsInput{})).Error().To(failWith("RequestLimitExceeded"))
		Expect(fake.DescribeVpcs(ctx, &sdk.DescribeVpcsInput{VpcIds: []string{"vpc"}})).Error().NotTo(HaveOccurred())
		Expect(fake.DescribeSubnets(ctx, &sdk.DescribeSubnetsInput{})).Error().NotTo(HaveOccurred())
	})
})
