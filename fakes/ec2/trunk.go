package ec2

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

const maxVLAN = 4094

// associated returns a branch as it would be on a trunk, or why it cannot be there.
func (f *Fake) associated(branch, trunk Interface, vlan int) (Interface, error) {
	instance, _ := f.Instance(trunk.Attachment.Instance)
	others := f.Branches(trunk.ID)
	switch {
	case trunk.Type != types.NetworkInterfaceTypeTrunk || trunk.Status != types.NetworkInterfaceStatusInUse:
		return branch, refuse(codeInvalid, "Interface %s is not an attached trunk: its type is %s, and it is %s", trunk.ID, trunk.Type, trunk.Status)
	case branch.Status != types.NetworkInterfaceStatusAvailable:
		return branch, inUse(branch)
	case branch.Type == types.NetworkInterfaceTypeTrunk || branch.Zone != trunk.Zone || branch.VPC != trunk.VPC:
		return branch, refuse(codeInvalid, "Interface %s cannot be a branch of %s, which is in %s", branch.ID, trunk.ID, trunk.Zone)
	case vlan < 1 || vlan > maxVLAN:
		return branch, refuse(codeInvalid, "VlanId must be from 1 to %d", maxVLAN)
	case slices.ContainsFunc(others, func(other Interface) bool { return other.Association.VLAN == vlan }):
		return branch, refuse("InvalidVlanId.Duplicate", "VlanId '%d' is in use", vlan)
	case len(others) >= f.InstanceType(string(instance.Type)).Branches:
		return branch, refuse("ResourceLimitExceeded", "Trunk %s has the most branches that %s takes", trunk.ID, instance.Type)
	}
	branch.Type = types.NetworkInterfaceTypeBranch
	branch.Status = types.NetworkInterfaceStatusInUse
	branch.Association = Association{ID: f.newLinkID("trunk-assoc", branch), Trunk: trunk.ID, VLAN: vlan}
	return branch, nil
}

// AssociateTrunkInterface makes an interface a branch, at once.
func (f *Fake) AssociateTrunkInterface(_ context.Context, in *sdk.AssociateTrunkInterfaceInput, _ ...func(*sdk.Options)) (*sdk.AssociateTrunkInterfaceOutput, error) {
	w := write[sdk.AssociateTrunkInterfaceInput]{in, in.BranchInterfaceId, in.DryRun, []string{"BranchInterfaceId", "TrunkInterfaceId", "VlanId", "ClientToken"}}
	return sendForInterface(f, w, func(branch Interface) (*sdk.AssociateTrunkInterfaceOutput, error) {
		trunk, err := f.existing(in.TrunkInterfaceId)
		if err != nil {
			return nil, err
		}
		return idempotently(f, w, in.ClientToken, func() (*sdk.AssociateTrunkInterfaceOutput, error) {
			branch, err := f.associated(branch, trunk, int(aws.ToInt32(in.VlanId)))
			if err != nil {
				return nil, err
			}
			f.save(branch)
			return &sdk.AssociateTrunkInterfaceOutput{ClientToken: new(*in.ClientToken), InterfaceAssociation: &types.TrunkInterfaceAssociation{
				AssociationId: new(branch.Association.ID), BranchInterfaceId: new(branch.ID), TrunkInterfaceId: new(trunk.ID),
				InterfaceProtocol: types.InterfaceProtocolTypeVlan, VlanId: new(*in.VlanId),
			}}, nil
		})
	})
}

// DisassociateTrunkInterface makes a branch available, at once.
func (f *Fake) DisassociateTrunkInterface(_ context.Context, in *sdk.DisassociateTrunkInterfaceInput, _ ...func(*sdk.Options)) (*sdk.DisassociateTrunkInterfaceOutput, error) {
	w := write[sdk.DisassociateTrunkInterfaceInput]{in, in.AssociationId, in.DryRun, []string{"AssociationId", "ClientToken"}}
	return send(f, w, func() (*sdk.DisassociateTrunkInterfaceOutput, error) {
		return idempotently(f, w, in.ClientToken, func() (*sdk.DisassociateTrunkInterfaceOutput, error) {
			branch, exists := f.interfaceOfLink(in.AssociationId)
			if !exists || branch.Association.ID != *in.AssociationId {
				return nil, refuse("InvalidAssociationID.NotFound", "The association ID '%s' does not exist", *in.AssociationId)
			}
			f.save(branch.detached())
			return &sdk.DisassociateTrunkInterfaceOutput{ClientToken: new(*in.ClientToken), Return: new(true)}, nil
		})
	})
}
