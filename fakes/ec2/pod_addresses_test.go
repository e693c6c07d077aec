package ec2_test

import (
	"context"
	"net/netip"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/sim"
)

var _ = Describe("a pod's address", func() {
	var (
		ctx  = context.Background()
		k    *sim.Kernel
		fake *ec2.Fake
		pod  []netip.Addr
	)
	BeforeEach(func() {
		k = sim.New(sim.Options{})
		DeferCleanup(k.Close)
		fake = ec2.New(k)
		fake.PutVPC(ec2.VPC{ID: "vpc", Blocks: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/16"), netip.MustParsePrefix("2001:db8::/56")}})
		Expect(fake.PutSubnet(ec2.Subnet{ID: "subnet", VPC: "vpc", Zone: "a", Block: netip.MustParsePrefix("10.0.0.0/24")})).To(Succeed())
		for _, id := range []string{"one", "two"} {
			Expect(fake.Launch(ec2.Instance{ID: id, VPC: "vpc", Zone: "a", Type: "m5.large"})).Error().NotTo(HaveOccurred())
		}
		k.Advance(time.Minute)
		var err error
		pod, err = fake.AssignPodAddresses("one")
		Expect(pod, err).To(HaveLen(2))
	})
	holder := func(ip netip.Addr) string {
		i, _ := fake.InterfaceHolding(ip)
		return i.Attachment.Instance
	}
	found := func(filter string, ip netip.Addr) (instances []string) {
		out, _ := fake.DescribeNetworkInterfaces(ctx, &sdk.DescribeNetworkInterfacesInput{Filters: []types.Filter{{Name: &filter, Values: []string{ip.String()}}}})
		for _, i := range out.NetworkInterfaces {
			instances = append(instances, *i.Attachment.InstanceId)
		}
		return instances
	}
	const byIPv4, byIPv6 = "addresses.private-ip-address", "ipv6-addresses.ipv6-address"

	It("is a secondary address of its node's primary interface, in both families", func() {
		Expect([][]string{found(byIPv4, pod[0]), found(byIPv6, pod[1]), {holder(pod[0])}, {holder(pod[1])}}).To(HaveEach(ConsistOf("one")))
		Expect(found(byIPv4, pod[1])).To(BeEmpty())
		out, err := fake.DescribeInstances(ctx, &sdk.DescribeInstancesInput{InstanceIds: []string{"one"}})
		Expect(err).NotTo(HaveOccurred())
		Expect(out.Reservations[0].Instances[0].NetworkInterfaces).To(ConsistOf(And(
			HaveField("PrivateIpAddresses", ContainElement(types.InstancePrivateIpAddress{PrivateIpAddress: new(pod[0].String()), Primary: new(false)})),
			HaveField("Ipv6Addresses", ContainElement(types.InstanceIpv6Address{Ipv6Address: new(pod[1].String())})))))
	})

	It("is not found by a filter if it lies in a delegated prefix", func() {
		Expect(fake.Launch(ec2.Instance{ID: "three", VPC: "vpc", Zone: "a", Type: "m5.large", PrefixDelegation: true})).Error().NotTo(HaveOccurred())
		for range 17 {
			addresses, err := fake.AssignPodAddresses("three")
			Expect(err).NotTo(HaveOccurred())
			Expect(holder(addresses[0])).To(Equal("three"))
			Expect(found(byIPv4, addresses[0])).To(BeEmpty())
		}
		Expect(fake.AttachedTo("three")).To(ConsistOf(HaveField("Assigned", HaveLen(2))))
	})

	It("is hidden from filters on an instance that AWS manages, as is the instance", func() {
		managed, err := fake.Launch(ec2.Instance{ID: "three", VPC: "vpc", Zone: "a", Type: "m5.large", Managed: true})
		Expect(err).NotTo(HaveOccurred())
		Expect(found(byIPv4, managed.Addresses[0])).To(BeEmpty())
		Expect(fake.DescribeNetworkInterfaces(ctx, &sdk.DescribeNetworkInterfacesInput{IncludeManagedResources: new(true)})).To(HaveField("NetworkInterfaces", HaveLen(3)))
		Expect(fake.DescribeInstances(ctx, &sdk.DescribeInstancesInput{})).To(HaveField("Reservations", HaveLen(2)))
		Expect(fake.DescribeInstances(ctx, &sdk.DescribeInstancesInput{IncludeManagedResources: new(true)})).To(HaveField("Reservations", HaveLen(3)))
		Expect(fake.DescribeInstances(ctx, &sdk.DescribeInstancesInput{InstanceIds: []string{"three"}})).To(HaveField("Reservations", HaveLen(1)))
	})

	It("is shown with its instance during a disruption only by id, and only if that is in another zone", func() {
		byID := &sdk.DescribeInstancesInput{InstanceIds: []string{"one"}}
		fake.SetDisrupted("b", true)
		Expect(fake.DescribeInstances(ctx, byID)).To(HaveField("Reservations", HaveLen(1)))
		byFilter := &sdk.DescribeInstancesInput{Filters: []types.Filter{{Name: new("instance-id"), Values: byID.InstanceIds}}}
		Expect(fake.DescribeInstances(ctx, byFilter)).Error().To(failWith("Unavailable"))
		fake.SetDisrupted("a", true)
		Expect(fake.DescribeInstances(ctx, byID)).Error().To(failWith("Unavailable"))
	})

	It("takes no interface and no slot", func() {
		for range 50 {
			Expect(fake.AssignPodAddresses("one")).Error().NotTo(HaveOccurred())
		}
		Expect(fake.Interfaces()).To(And(HaveLen(2), HaveEach(HaveField("Assigned", BeEmpty()))))
	})

	It("shows in spite of the usual lag", func() {
		fake.ReadLag = sim.Range{Min: 5 * time.Second, Max: 5 * time.Second}
		var instances []string
		underTest(k, func() { instances = found(byIPv4, pod[0]) })
		Expect(instances).To(ConsistOf("one"))
	})

	It("stays while it cools down, and can then move to another node", func() {
		fake.ReleaseAddresses(pod)
		Expect(holder(pod[0])).To(Equal("one"))
		k.Advance(ec2.AddressCoolDown)
		Expect(holder(pod[0])).To(BeEmpty())
		Expect(fake.AssignPodAddresses("two")).To(Equal(pod))
		Expect([][]string{found(byIPv4, pod[0]), {holder(pod[1])}}).To(HaveEach(ConsistOf("two")))
	})

	It("has no interface once its instance is terminated", func() {
		Expect(fake.SetState("one", types.InstanceStateNameTerminated)).To(Succeed())
		Expect(holder(pod[0])).To(BeEmpty())
		Expect(fake.AssignPodAddresses("one")).Error().To(MatchError(ContainSubstring("terminated")))
	})

	It("can be the node's own, or lie in a prefix for as long as that is assigned", func() {
		primary, _ := fake.PrimaryInterface("two")
		Expect(holder(primary.Addresses[0])).To(Equal("two"))
		out, err := fake.AssignPrivateIpAddresses(ctx, &sdk.AssignPrivateIpAddressesInput{NetworkInterfaceId: &primary.ID, Ipv4PrefixCount: new(int32(1))})
		Expect(err).NotTo(HaveOccurred())
		prefix := *out.AssignedIpv4Prefixes[0].Ipv4Prefix
		inside := netip.MustParsePrefix(prefix).Addr().Next()
		Expect(holder(inside)).To(Equal("two"))
		Expect(found(byIPv4, inside)).To(BeEmpty())
		Expect(fake.UnassignPrivateIpAddresses(ctx, &sdk.UnassignPrivateIpAddressesInput{NetworkInterfaceId: &primary.ID, Ipv4Prefixes: []string{prefix}})).Error().NotTo(HaveOccurred())
		Expect(holder(inside)).To(BeEmpty())
	})
})
