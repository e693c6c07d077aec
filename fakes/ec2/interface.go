package ec2

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/towtank/towtank/fakes/internal/awsfake"
)

// CreateRefusal returns why an interface could not be made in a subnet with these groups, or nil.
func (f *Fake) CreateRefusal(subnet string, groups []string) error {
	p := f.pool(subnet)
	if p == nil {
		return refuse("InvalidSubnetID.NotFound", "The subnet ID '%s' does not exist", subnet)
	}
	if err := f.GroupRefusal(p.VPC, groups); err != nil {
		return err
	}
	if f.interfaces.count >= f.quotas.Interfaces {
		return refuse("NetworkInterfaceLimitExceeded", "The maximum number of network interfaces has been reached")
	}
	return f.addressRefusal(p, 1)
}

// CreateNetworkInterface makes an interface or a trunk. It needs a ClientToken,
// which the SDK's client supplies by itself.
func (f *Fake) CreateNetworkInterface(_ context.Context, in *sdk.CreateNetworkInterfaceInput, _ ...func(*sdk.Options)) (*sdk.CreateNetworkInterfaceOutput, error) {
	w := write[sdk.CreateNetworkInterfaceInput]{in, in.SubnetId, in.DryRun, []string{"SubnetId", "ClientToken", "Description", "Groups", "InterfaceType", "TagSpecifications"}}
	return send(f, w, func() (*sdk.CreateNetworkInterfaceOutput, error) {
		return idempotently(f, w, in.ClientToken, func() (*sdk.CreateNetworkInterfaceOutput, error) {
			i, err := requestedInterface(in)
			if err == nil {
				err = f.CreateRefusal(i.Subnet, i.Groups)
			}
			if err != nil {
				return nil, err
			}
			p := f.pool(i.Subnet)
			i.ID = f.newID("eni")
			i.VPC, i.Zone = p.VPC, p.Zone
			i.Addresses = p.takeDualStack()
			f.save(i)
			return &sdk.CreateNetworkInterfaceOutput{ClientToken: new(*in.ClientToken), NetworkInterface: new(f.renderInterface(f.kernel.Elapsed(), i))}, nil
		})
	})
}

func requestedInterface(in *sdk.CreateNetworkInterfaceInput) (Interface, error) {
	i := Interface{
		Subnet: *in.SubnetId, Type: types.NetworkInterfaceTypeInterface, Status: types.NetworkInterfaceStatusAvailable,
		Description: aws.ToString(in.Description), Groups: slices.Clone(in.Groups), Tags: map[string]string{},
	}
	switch in.InterfaceType {
	case "":
	case types.NetworkInterfaceCreationTypeTrunk, types.NetworkInterfaceCreationTypeBranch:
		i.Type = types.NetworkInterfaceType(in.InterfaceType)
	default:
		return i, awsfake.NotModelled("interfaces of type " + string(in.InterfaceType))
	}
	for _, spec := range in.TagSpecifications {
		if spec.ResourceType != types.ResourceTypeNetworkInterface {
			return i, refuse(codeInvalid, "'%s' is not a valid taggable resource type for this operation", spec.ResourceType)
		}
		for _, tag := range spec.Tags {
			i.Tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
		}
	}
	return i, nil
}

// CreateNetworkInterfacePermission succeeds for an interface that exists. Nothing needs the permission.
func (f *Fake) CreateNetworkInterfacePermission(_ context.Context, in *sdk.CreateNetworkInterfacePermissionInput, _ ...func(*sdk.Options)) (*sdk.CreateNetworkInterfacePermissionOutput, error) {
	w := write[sdk.CreateNetworkInterfacePermissionInput]{in, in.NetworkInterfaceId, in.DryRun, []string{"NetworkInterfaceId", "Permission", "AwsAccountId"}}
	return sendForInterface(f, w, func(i Interface) (*sdk.CreateNetworkInterfacePermissionOutput, error) {
		if aws.ToString(in.AwsAccountId) == "" || !slices.Contains(in.Permission.Values(), in.Permission) {
			return nil, refuse(codeInvalid, "The request needs an account, and one of the permissions %v", in.Permission.Values())
		}
		return &sdk.CreateNetworkInterfacePermissionOutput{InterfacePermission: &types.NetworkInterfacePermission{
			NetworkInterfacePermissionId: new("perm-" + i.ID), NetworkInterfaceId: &i.ID, AwsAccountId: new(*in.AwsAccountId), Permission: in.Permission,
			PermissionState: &types.NetworkInterfacePermissionState{State: types.NetworkInterfacePermissionStateCodeGranted},
		}}, nil
	})
}

// ModifyNetworkInterfaceAttribute sets the groups, or whether the interface is deleted with its instance.
func (f *Fake) ModifyNetworkInterfaceAttribute(_ context.Context, in *sdk.ModifyNetworkInterfaceAttributeInput, _ ...func(*sdk.Options)) (*sdk.ModifyNetworkInterfaceAttributeOutput, error) {
	w := write[sdk.ModifyNetworkInterfaceAttributeInput]{in, in.NetworkInterfaceId, in.DryRun, []string{"NetworkInterfaceId", "Attachment", "Groups"}}
	return sendForInterface(f, w, func(i Interface) (*sdk.ModifyNetworkInterfaceAttributeOutput, error) {
		switch {
		case (in.Attachment == nil) == (len(in.Groups) == 0):
			return nil, refuse("InvalidParameterCombination", "Exactly one attribute can be modified at a time")
		case in.Attachment == nil:
			if err := f.GroupRefusal(i.VPC, in.Groups); err != nil {
				return nil, err
			}
			i.Groups = slices.Clone(in.Groups)
		case i.Attachment.ID == "" || i.Attachment.ID != aws.ToString(in.Attachment.AttachmentId):
			return nil, noAttachment(in.Attachment.AttachmentId)
		default:
			i.Attachment.DeleteOnTermination = aws.ToBool(in.Attachment.DeleteOnTermination)
		}
		f.save(i)
		return &sdk.ModifyNetworkInterfaceAttributeOutput{}, nil
	})
}

// DeleteNetworkInterface refuses an attached interface, but not an associated branch.
func (f *Fake) DeleteNetworkInterface(_ context.Context, in *sdk.DeleteNetworkInterfaceInput, _ ...func(*sdk.Options)) (*sdk.DeleteNetworkInterfaceOutput, error) {
	w := write[sdk.DeleteNetworkInterfaceInput]{in, in.NetworkInterfaceId, in.DryRun, []string{"NetworkInterfaceId"}}
	return sendForInterface(f, w, func(i Interface) (*sdk.DeleteNetworkInterfaceOutput, error) {
		if i.Attachment.ID != "" {
			return nil, inUse(i)
		}
		f.deleteInterface(i)
		return &sdk.DeleteNetworkInterfaceOutput{}, nil
	})
}

func inUse(i Interface) error {
	return refuse("InvalidNetworkInterface.InUse", "Interface: [%s] in use", i.ID)
}
