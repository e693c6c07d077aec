package wire_test

import (
	"fmt"
	"math/rand/v2"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	. "github.com/onsi/gomega"
)

// settled is longer than an interface takes to attach or detach.
const settled = 6 * time.Second

func (b backend) order(token string) *sdk.CreateNetworkInterfaceInput {
	return &sdk.CreateNetworkInterfaceInput{
		SubnetId: &b.subnet, Groups: []string{b.securityGroup}, Description: new("contract"), ClientToken: &token,
		TagSpecifications: []types.TagSpecification{{ResourceType: types.ResourceTypeNetworkInterface, Tags: []types.Tag{{Key: new("owner"), Value: new("contract")}}}},
	}
}

func anyToken() string { return fmt.Sprint(rand.Uint64()) }

func (b backend) newInterface() *string {
	return must(b.ec2.CreateNetworkInterface(ctx, b.order(anyToken()))).NetworkInterface.NetworkInterfaceId
}

func (b backend) show(id *string) types.NetworkInterface {
	return must(b.ec2.DescribeNetworkInterfaces(ctx, &sdk.DescribeNetworkInterfacesInput{NetworkInterfaceIds: []string{*id}})).NetworkInterfaces[0]
}

func (b backend) attach(id *string, device int32) (*sdk.AttachNetworkInterfaceOutput, error) {
	return b.ec2.AttachNetworkInterface(ctx, &sdk.AttachNetworkInterfaceInput{NetworkInterfaceId: id, InstanceId: &b.running, DeviceIndex: &device})
}

func (b backend) remove(id *string) error {
	_, err := b.ec2.DeleteNetworkInterface(ctx, &sdk.DeleteNetworkInterfaceInput{NetworkInterfaceId: id})
	return err
}

func (b backend) attachedTrunk() *string {
	in := b.order(anyToken())
	in.InterfaceType = types.NetworkInterfaceCreationTypeTrunk
	trunk := must(b.ec2.CreateNetworkInterface(ctx, in)).NetworkInterface.NetworkInterfaceId
	must(b.attach(trunk, 2))
	b.wait(settled)
	return trunk
}

func (b backend) associate(branch, trunk *string, vlan int32) (*sdk.AssociateTrunkInterfaceOutput, error) {
	return b.ec2.AssociateTrunkInterface(ctx, &sdk.AssociateTrunkInterfaceInput{BranchInterfaceId: branch, TrunkInterfaceId: trunk, VlanId: &vlan, ClientToken: new(anyToken())})
}

func (b backend) assign(id *string, addresses, prefixes int32) (*sdk.AssignPrivateIpAddressesOutput, error) {
	in := &sdk.AssignPrivateIpAddressesInput{NetworkInterfaceId: id, SecondaryPrivateIpAddressCount: &addresses}
	if prefixes > 0 {
		in.SecondaryPrivateIpAddressCount, in.Ipv4PrefixCount = nil, &prefixes
	}
	return b.ec2.AssignPrivateIpAddresses(ctx, in)
}

func interfaceContract() []clause {
	const notFound = "InvalidNetworkInterfaceID.NotFound"
	available := HaveField("Status", types.NetworkInterfaceStatusAvailable)
	return []clause{
		{"an interface is found by a secondary address", func(b backend) {
			id := b.newInterface()
			ip := *must(b.assign(id, 1, 0)).AssignedPrivateIpAddresses[0].PrivateIpAddress
			in := &sdk.DescribeNetworkInterfacesInput{Filters: []types.Filter{filter("vpc-id", b.vpc), filter("addresses.private-ip-address", ip)}}
			Expect(must(b.ec2.DescribeNetworkInterfaces(ctx, in)).NetworkInterfaces).To(ConsistOf(pointTo("NetworkInterfaceId", *id)))
		}},
		{"a new interface is available, with an address, its groups and its tags", func(b backend) {
			Expect(b.show(b.newInterface())).To(And(available, pointTo("SubnetId", b.subnet), pointTo("VpcId", b.vpc), pointTo("Description", "contract"),
				HaveField("PrivateIpAddress", HaveValue(HavePrefix("10.0.0."))), HaveField("MacAddress", Not(BeNil())),
				HaveField("Groups", ConsistOf(pointTo("GroupId", b.securityGroup))), HaveField("TagSet", ConsistOf(pointTo("Key", "owner")))))
		}},
		{"interfaces are found by status, VPC and tag together", func(b backend) {
			free := b.newInterface()
			must(b.attach(b.newInterface(), 1))
			in := &sdk.DescribeNetworkInterfacesInput{Filters: []types.Filter{filter("status", "available"), filter("vpc-id", b.vpc), filter("tag:owner", "other", "contract")}}
			Expect(must(b.ec2.DescribeNetworkInterfaces(ctx, in)).NetworkInterfaces).To(ConsistOf(pointTo("NetworkInterfaceId", *free)))
		}},
		{"interfaces come in pages", func(b backend) {
			for range 6 {
				b.newInterface()
			}
			in := &sdk.DescribeNetworkInterfacesInput{Filters: []types.Filter{filter("description", "contract")}, MaxResults: new(int32(5))}
			first := must(b.ec2.DescribeNetworkInterfaces(ctx, in))
			Expect(first.NetworkInterfaces).To(HaveLen(5))
			in.NextToken = first.NextToken
			Expect(b.ec2.DescribeNetworkInterfaces(ctx, in)).To(And(HaveField("NetworkInterfaces", HaveLen(1)), HaveField("NextToken", BeNil())))
		}},
		{"a token returns the same interface, and takes no other parameters", func(b backend) {
			in := b.order("token")
			first := must(b.ec2.CreateNetworkInterface(ctx, in)).NetworkInterface
			Expect(must(b.ec2.CreateNetworkInterface(ctx, in)).NetworkInterface).To(pointTo("NetworkInterfaceId", *first.NetworkInterfaceId))
			in.Description = new("other")
			Expect(b.ec2.CreateNetworkInterface(ctx, in)).Error().To(failWith("IdempotentParameterMismatch"))
		}},
		{"an interface needs groups that exist", func(b backend) {
			in := b.order(anyToken())
			in.Groups = []string{"sg-00000000"}
			Expect(b.ec2.CreateNetworkInterface(ctx, in)).Error().To(failWith("InvalidGroup.NotFound"))
		}},
		{"a deleted interface is not found", func(b backend) {
			id := b.newInterface()
			Expect(b.remove(id)).To(Succeed())
			Expect(b.remove(id)).To(failWith(notFound))
			Expect(b.ec2.DescribeNetworkInterfaces(ctx, &sdk.DescribeNetworkInterfacesInput{NetworkInterfaceIds: []string{*id}})).Error().To(failWith(notFound))
		}},
		{"an attached interface shows on its instance, until it is detached", func(b backend) {
			id := b.newInterface()
			attachment := must(b.attach(id, 1)).AttachmentId
			b.wait(settled)
			Expect(b.instances(&sdk.DescribeInstancesInput{InstanceIds: []string{b.running}})[0].NetworkInterfaces).To(ContainElement(And(
				pointTo("NetworkInterfaceId", *id), pointTo("Attachment.AttachmentId", *attachment), HaveField("Attachment.Status", types.AttachmentStatusAttached))))
			must(b.ec2.DetachNetworkInterface(ctx, &sdk.DetachNetworkInterfaceInput{AttachmentId: attachment}))
			b.wait(settled)
			Expect(b.show(id)).To(available)
		}},
		{"an attached interface cannot be deleted", func(b backend) {
			id := b.newInterface()
			must(b.attach(id, 1))
			Expect(b.remove(id)).To(failWith("InvalidNetworkInterface.InUse"))
		}},
		{"an instance takes only its type's interfaces", func(b backend) {
			must(b.attach(b.newInterface(), 1))
			must(b.attach(b.newInterface(), 2))
			Expect(b.attach(b.newInterface(), 3)).Error().To(failWith("AttachmentLimitExceeded"))
		}},
		{"an instance type tells its limits", func(b backend) {
			Expect(must(b.ec2.DescribeInstanceTypes(ctx, &sdk.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{types.InstanceTypeM5Large}})).InstanceTypes).To(ConsistOf(And(
				HaveField("Hypervisor", types.InstanceTypeHypervisorNitro), HaveField("NetworkInfo.MaximumNetworkInterfaces", HaveValue(BeEquivalentTo(3))),
				HaveField("NetworkInfo.Ipv4AddressesPerInterface", HaveValue(BeEquivalentTo(10))))))
		}},
		{"an attachment can be marked for deletion with its instance", func(b backend) {
			id := b.newInterface()
			changes := &types.NetworkInterfaceAttachmentChanges{AttachmentId: must(b.attach(id, 1)).AttachmentId, DeleteOnTermination: new(true)}
			must(b.ec2.ModifyNetworkInterfaceAttribute(ctx, &sdk.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: id, Attachment: changes}))
			Expect(b.show(id)).To(HaveField("Attachment.DeleteOnTermination", HaveValue(BeTrue())))
		}},
		{"an account can be permitted to attach an interface", func(b backend) {
			in := &sdk.CreateNetworkInterfacePermissionInput{NetworkInterfaceId: b.newInterface(), AwsAccountId: new("111122223333"), Permission: types.InterfacePermissionTypeInstanceAttach}
			Expect(b.ec2.CreateNetworkInterfacePermission(ctx, in)).To(HaveField("InterfacePermission.PermissionState.State", types.NetworkInterfacePermissionStateCodeGranted))
		}},
		{"a trunk takes branches, each VLAN id once", func(b backend) {
			trunk, branch := b.attachedTrunk(), b.newInterface()
			association := must(b.associate(branch, trunk, 1)).InterfaceAssociation.AssociationId
			Expect(b.show(branch)).To(And(HaveField("InterfaceType", types.NetworkInterfaceTypeBranch), HaveField("Status", types.NetworkInterfaceStatusInUse), HaveField("Attachment", BeNil())))
			Expect(b.associate(b.newInterface(), trunk, 1)).Error().To(failWith("InvalidVlanId.Duplicate"))
			must(b.ec2.DisassociateTrunkInterface(ctx, &sdk.DisassociateTrunkInterfaceInput{AssociationId: association, ClientToken: new(anyToken())}))
			Expect(b.show(branch)).To(available)
			Expect(b.ec2.DisassociateTrunkInterface(ctx, &sdk.DisassociateTrunkInterfaceInput{AssociationId: association, ClientToken: new(anyToken())})).Error().To(failWith("InvalidAssociationID.NotFound"))
		}},
		{"secondary addresses are assigned by count, and taken back by name", func(b backend) {
			id := b.newInterface()
			must(b.assign(id, 2, 0))
			addresses := b.show(id).PrivateIpAddresses
			Expect(addresses).To(HaveLen(3))
			must(b.ec2.UnassignPrivateIpAddresses(ctx, &sdk.UnassignPrivateIpAddressesInput{NetworkInterfaceId: id, PrivateIpAddresses: []string{*addresses[2].PrivateIpAddress}}))
			Expect(b.show(id).PrivateIpAddresses).To(HaveLen(2))
		}},
		{"a prefix is a /28, and takes the place of one address", func(b backend) {
			id := b.newInterface()
			must(b.attach(id, 1))
			Expect(b.assign(id, 0, 1)).To(HaveField("AssignedIpv4Prefixes", ConsistOf(HaveField("Ipv4Prefix", HaveValue(HaveSuffix("/28"))))))
			Expect(b.assign(id, 8, 0)).To(HaveField("AssignedPrivateIpAddresses", HaveLen(8)))
			Expect(b.assign(id, 1, 0)).Error().To(failWith("PrivateIpAddressLimitExceeded"))
		}},
	}
}
