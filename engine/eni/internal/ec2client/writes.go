package ec2client

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/ec2"
)

// A Placement is an interface's subnet and its security groups, which are sorted.
type Placement struct {
	Subnet string
	Groups []string
}

// A CreateRequest describes a new interface. Its hash is the client token, so changing
// the fields or their order would make an upgraded controller repeat a creation.
type CreateRequest struct {
	Placement
	Type                    types.NetworkInterfaceCreationType
	Description, InstanceID string
	// Tags are keys and values, in addition to the ownership tags.
	Tags [][2]string
	// Nonce distinguishes requests that are otherwise equal.
	Nonce string
}

// clientToken is the same for the same parts, in any process.
func clientToken(parts ...string) *string {
	return new(fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\n")))))
}

// Create creates an interface. The same request returns the same interface, even if that has been deleted since.
func (c *Client) Create(ctx context.Context, r CreateRequest) (Interface, error) {
	uid, err := c.clusterUID(ctx)
	if err != nil {
		return Interface{}, err
	}
	tags := types.TagSpecification{ResourceType: types.ResourceTypeNetworkInterface}
	ownership := [][2]string{{vpc.OwnerTag, vpc.OwnerController}, {vpc.ClusterTagPrefix + c.clusterName, "owned"}, {vpc.ClusterUIDTag, uid}, {vpc.InstanceTag, r.InstanceID}}
	for _, pair := range append(ownership, r.Tags...) {
		tags.Tags = append(tags.Tags, types.Tag{Key: &pair[0], Value: &pair[1]})
	}
	out, err := cloud.Call(ctx, c.account, ec2.CreateNetworkInterface, c.api.CreateNetworkInterface, &sdk.CreateNetworkInterfaceInput{
		SubnetId: &r.Subnet, Groups: r.Groups, InterfaceType: r.Type, Description: &r.Description,
		TagSpecifications: []types.TagSpecification{tags}, ClientToken: clientToken(c.clusterName, fmt.Sprintf("%q", r)),
	}, cloud.Change{Action: "create " + cmp.Or(string(r.Type), "branch"), Subject: r.InstanceID, Detail: fmt.Sprint(r.Subnet, " ", r.Groups, " ", r.Tags)})
	switch {
	case err != nil:
		return Interface{}, err
	case out == nil:
		return Interface{}, ErrDryRun
	case out.NetworkInterface == nil:
		return Interface{}, errors.New("EC2's reply names no interface")
	}
	return c.newInterface(*out.NetworkInterface), nil
}

// PermitAttach lets an account attach an interface.
func (c *Client) PermitAttach(ctx context.Context, id, account string) error {
	_, err := cloud.Call(ctx, c.account, ec2.CreateNetworkInterfacePermission, c.api.CreateNetworkInterfacePermission, &sdk.CreateNetworkInterfacePermissionInput{
		NetworkInterfaceId: &id, AwsAccountId: &account, Permission: types.InterfacePermissionTypeInstanceAttach,
	}, cloud.Change{Action: "permit attaching", Subject: id})
	if strings.HasSuffix(cloud.Code(err), ".Duplicate") {
		return nil
	}
	return err
}

// Delete succeeds if the interface is gone, whoever deleted it. why is for the log.
func (c *Client) Delete(ctx context.Context, id, why string) error {
	_, err := cloud.Call(ctx, c.account, ec2.DeleteNetworkInterface, c.api.DeleteNetworkInterface,
		&sdk.DeleteNetworkInterfaceInput{NetworkInterfaceId: &id}, cloud.Change{Action: "delete interface", Subject: id, Detail: why})
	if err == nil || cloud.Code(err) == CodeNotFound {
		return nil
	}
	return fmt.Errorf("deleting interface %s: %w", id, err)
}

// AttachTrunk begins to attach a trunk to an instance.
func (c *Client) AttachTrunk(ctx context.Context, id, instanceID string, card, device int32) error {
	_, err := cloud.Call(ctx, c.account, ec2.AttachNetworkInterface, c.api.AttachNetworkInterface,
		&sdk.AttachNetworkInterfaceInput{NetworkInterfaceId: &id, InstanceId: &instanceID, NetworkCardIndex: &card, DeviceIndex: &device},
		cloud.Change{Action: "attach trunk", Subject: instanceID, Detail: id})
	return err
}

// SetDeleteOnTermination makes EC2 delete a trunk with its instance.
func (c *Client) SetDeleteOnTermination(ctx context.Context, id, attachmentID string) error {
	attachment := &types.NetworkInterfaceAttachmentChanges{AttachmentId: &attachmentID, DeleteOnTermination: new(true)}
	_, err := cloud.Call(ctx, c.account, ec2.ModifyNetworkInterfaceAttribute, c.api.ModifyNetworkInterfaceAttribute,
		&sdk.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: &id, Attachment: attachment},
		cloud.Change{Action: "set delete-on-termination of trunk", Subject: id})
	return err
}

// SetGroups replaces a trunk's security groups.
func (c *Client) SetGroups(ctx context.Context, id string, groups []string) error {
	_, err := cloud.Call(ctx, c.account, ec2.ModifyNetworkInterfaceAttribute, c.api.ModifyNetworkInterfaceAttribute,
		&sdk.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: &id, Groups: groups},
		cloud.Change{Action: "set the groups of trunk", Subject: id, Detail: fmt.Sprint(groups)})
	return err
}

// Associate puts a branch on a trunk, and returns the association's ID.
func (c *Client) Associate(ctx context.Context, branchID, trunkID string, vlan int) (string, error) {
	out, err := cloud.Call(ctx, c.account, ec2.AssociateTrunkInterface, c.api.AssociateTrunkInterface, &sdk.AssociateTrunkInterfaceInput{
		BranchInterfaceId: &branchID, TrunkInterfaceId: &trunkID, VlanId: new(int32(vlan)), ClientToken: clientToken(branchID, trunkID),
	}, cloud.Change{Action: "associate branch", Subject: branchID, Detail: fmt.Sprintf("VLAN %d of %s", vlan, trunkID)})
	switch {
	case err != nil:
		return "", err
	case out == nil:
		return "", ErrDryRun
	case out.InterfaceAssociation == nil:
		return "", nil
	}
	return aws.ToString(out.InterfaceAssociation.AssociationId), nil
}

// Disassociate tries to take a branch off its trunk. A failure does not matter, as deleting the branch disassociates it too.
func (c *Client) Disassociate(ctx context.Context, branchID, associationID string) {
	token := clientToken(associationID, fmt.Sprint(c.env.Rand.Int64N(math.MaxInt64)))
	_, _ = cloud.Call(ctx, c.account, ec2.DisassociateTrunkInterface, c.api.DisassociateTrunkInterface,
		&sdk.DisassociateTrunkInterfaceInput{AssociationId: &associationID, ClientToken: token},
		cloud.Change{Action: "disassociate branch", Subject: branchID})
}

// Assign adds secondary addresses, or else prefixes, to an instance's interface, and returns them.
func (c *Client) Assign(ctx context.Context, instanceID, interfaceID string, count int, prefixes bool) (blocks []netip.Prefix, err error) {
	in := &sdk.AssignPrivateIpAddressesInput{NetworkInterfaceId: &interfaceID}
	what := "addresses"
	if prefixes {
		what = "prefixes"
		in.Ipv4PrefixCount = new(int32(count))
	} else {
		in.SecondaryPrivateIpAddressCount = new(int32(count))
	}
	out, err := cloud.Call(ctx, c.account, ec2.AssignPrivateIPAddresses, c.api.AssignPrivateIpAddresses, in,
		cloud.Change{Action: "assign " + what, Subject: instanceID, Detail: fmt.Sprint(count)})
	if err != nil {
		return nil, fmt.Errorf("assigning %d %s: %w", count, what, err)
	} else if out == nil {
		return nil, ErrDryRun
	}
	for _, address := range out.AssignedPrivateIpAddresses {
		blocks = appendBlock(blocks, address.PrivateIpAddress)
	}
	for _, prefix := range out.AssignedIpv4Prefixes {
		blocks = appendBlock(blocks, prefix.Ipv4Prefix)
	}
	return blocks, nil
}

// Unassign removes either secondary addresses or prefixes from an instance's interface. One request cannot mix them.
func (c *Client) Unassign(ctx context.Context, instanceID, interfaceID string, blocks []netip.Prefix) error {
	in := &sdk.UnassignPrivateIpAddressesInput{NetworkInterfaceId: &interfaceID}
	var changes []cloud.Change
	for _, block := range blocks {
		changes = append(changes, cloud.Change{Action: "unassign", Subject: instanceID, Detail: block.String()})
		if block.IsSingleIP() {
			in.PrivateIpAddresses = append(in.PrivateIpAddresses, block.Addr().String())
		} else {
			in.Ipv4Prefixes = append(in.Ipv4Prefixes, block.String())
		}
	}
	if _, err := cloud.Call(ctx, c.account, ec2.UnassignPrivateIPAddresses, c.api.UnassignPrivateIpAddresses, in, changes...); err != nil {
		return fmt.Errorf("unassigning %v: %w", blocks, err)
	}
	return nil
}
