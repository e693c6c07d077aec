package lattice

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/fakes/internal/awsfake"
)

var securityGroupSyntax = regexp.MustCompile(`^sg-([0-9a-z]{8}|[0-9a-z]{17})$`)

func checkSecurityGroups(ids []string, fewest int) error {
	if len(ids) < fewest || len(ids) > 5 {
		return invalid("securityGroupIds must have %d to 5 members", fewest)
	}
	for _, id := range ids {
		if !securityGroupSyntax.MatchString(id) {
			return invalid("The security group %q must match %s", id, securityGroupSyntax)
		}
	}
	return nil
}

// CreateServiceNetworkVpcAssociation joins a VPC, which can be in only one network, after a while.
func (f *Fake) CreateServiceNetworkVpcAssociation(_ context.Context, in *sdk.CreateServiceNetworkVpcAssociationInput, _ ...func(*sdk.Options)) (*sdk.CreateServiceNetworkVpcAssociationOutput, error) {
	return create(f, in, in.ServiceNetworkIdentifier, in.ClientToken, func(in *sdk.CreateServiceNetworkVpcAssociationInput) (*sdk.CreateServiceNetworkVpcAssociationOutput, error) {
		vpc := aws.ToString(in.VpcIdentifier)
		n, noNetwork := f.networks.now(in.ServiceNetworkIdentifier)
		err := cmp.Or(noNetwork, checkTags(in.Tags), checkSecurityGroups(in.SecurityGroupIds, 0))
		switch {
		case err != nil:
			return nil, err
		case in.DnsOptions != nil || in.PrivateDnsEnabled != nil:
			return nil, awsfake.NotModelled("an association's DNS")
		case !f.network.HasVPC(vpc):
			return nil, notFound("VPC", vpc)
		case len(f.vpcAssociations.where(func(a VPCAssociation) bool { return *a.VpcId == vpc })) > 0:
			return nil, conflict("VPC %s is associated with a service network already", vpc)
		}
		a := f.newVPCAssociation(n, vpc, in.Tags)
		a.SecurityGroupIds = in.SecurityGroupIds
		a = f.putVPC(a, types.ServiceNetworkVpcAssociationStatusCreateInProgress)
		f.activateVPC("association of", a)
		return as[sdk.CreateServiceNetworkVpcAssociationOutput](a), nil
	})
}

// newVPCAssociation names an association, which the caller must then store.
func (f *Fake) newVPCAssociation(n ServiceNetwork, vpc string, tags map[string]string) VPCAssociation {
	a := VPCAssociation{ServiceNetworkArn: n.Arn, ServiceNetworkId: n.Id, ServiceNetworkName: n.Name, VpcId: &vpc, CreatedBy: new(f.Account)}
	a.Id, a.Arn, a.CreatedAt = f.vpcAssociations.add("", tags)
	return a
}

func (f *Fake) putVPC(a VPCAssociation, status types.ServiceNetworkVpcAssociationStatus) VPCAssociation {
	a.Status = status
	f.vpcAssociations.put(a.Id, a, fmt.Sprintf("(%s in %s) is %s", *a.VpcId, *a.ServiceNetworkName, status))
	return a
}

// activateVPC ends the transition that an association has begun, after a while.
func (f *Fake) activateVPC(what string, begun VPCAssociation) {
	f.later(what, *begun.VpcId, func() {
		a, err := f.vpcAssociations.now(begun.Id)
		if err == nil && a.Status == begun.Status {
			f.putVPC(a, types.ServiceNetworkVpcAssociationStatusActive)
		}
	})
}

// activeVPC returns an association that can be changed.
func (f *Fake) activeVPC(identifier *string) (VPCAssociation, error) {
	a, err := f.vpcAssociations.now(identifier)
	if err == nil && a.Status != types.ServiceNetworkVpcAssociationStatusActive {
		err = conflict("Association %s is %s", *a.Id, a.Status)
	}
	return a, err
}

// GetServiceNetworkVpcAssociation shows the security groups, which the list does not.
func (f *Fake) GetServiceNetworkVpcAssociation(_ context.Context, in *sdk.GetServiceNetworkVpcAssociationInput, _ ...func(*sdk.Options)) (*sdk.GetServiceNetworkVpcAssociationOutput, error) {
	return call(f, in, in.ServiceNetworkVpcAssociationIdentifier, func(in *sdk.GetServiceNetworkVpcAssociationInput) (*VPCAssociation, error) {
		a, err := f.vpcAssociations.find(f.shown(), in.ServiceNetworkVpcAssociationIdentifier)
		return as[VPCAssociation](a), err
	})
}

// UpdateServiceNetworkVpcAssociation replaces the security groups, and refuses an empty list.
func (f *Fake) UpdateServiceNetworkVpcAssociation(_ context.Context, in *sdk.UpdateServiceNetworkVpcAssociationInput, _ ...func(*sdk.Options)) (*sdk.UpdateServiceNetworkVpcAssociationOutput, error) {
	return call(f, in, in.ServiceNetworkVpcAssociationIdentifier, func(in *sdk.UpdateServiceNetworkVpcAssociationInput) (*sdk.UpdateServiceNetworkVpcAssociationOutput, error) {
		if in.DnsOptions != nil || in.PrivateDnsEnabled != nil {
			return nil, awsfake.NotModelled("an association's DNS")
		}
		a, unready := f.activeVPC(in.ServiceNetworkVpcAssociationIdentifier)
		err := cmp.Or(checkSecurityGroups(in.SecurityGroupIds, 1), unready)
		if err != nil {
			return nil, err
		}
		a.SecurityGroupIds = in.SecurityGroupIds
		a = f.putVPC(a, types.ServiceNetworkVpcAssociationStatusUpdateInProgress)
		f.activateVPC("update of the association of", a)
		return as[sdk.UpdateServiceNetworkVpcAssociationOutput](a), nil
	})
}

// DeleteServiceNetworkVpcAssociation refuses an association that is being created, changed or deleted.
func (f *Fake) DeleteServiceNetworkVpcAssociation(_ context.Context, in *sdk.DeleteServiceNetworkVpcAssociationInput, _ ...func(*sdk.Options)) (*sdk.DeleteServiceNetworkVpcAssociationOutput, error) {
	return call(f, in, in.ServiceNetworkVpcAssociationIdentifier, func(in *sdk.DeleteServiceNetworkVpcAssociationInput) (*sdk.DeleteServiceNetworkVpcAssociationOutput, error) {
		a, err := f.activeVPC(in.ServiceNetworkVpcAssociationIdentifier)
		if err != nil {
			return nil, err
		}
		f.notify(Write{ARN: *a.Arn, Deleted: true})
		a = f.putVPC(a, types.ServiceNetworkVpcAssociationStatusDeleteInProgress)
		f.later("disassociation of", *a.VpcId, func() { f.RemoveVPCAssociation(a) })
		return as[sdk.DeleteServiceNetworkVpcAssociationOutput](a), nil
	})
}

// ListServiceNetworkVpcAssociations needs a network, a VPC, or both.
func (f *Fake) ListServiceNetworkVpcAssociations(_ context.Context, in *sdk.ListServiceNetworkVpcAssociationsInput, _ ...func(*sdk.Options)) (*sdk.ListServiceNetworkVpcAssociationsOutput, error) {
	return call(f, in, in.ServiceNetworkIdentifier, func(in *sdk.ListServiceNetworkVpcAssociationsInput) (*sdk.ListServiceNetworkVpcAssociationsOutput, error) {
		if in.ServiceNetworkIdentifier == nil && in.VpcIdentifier == nil {
			return nil, invalid("The request needs a service network or a VPC")
		}
		all := slices.DeleteFunc(f.vpcAssociations.list(f.shown(), ""), func(a VPCAssociation) bool {
			return !names(in.ServiceNetworkIdentifier, a.ServiceNetworkId) || !names(in.VpcIdentifier, a.VpcId)
		})
		part, next, err := page(all, func(a VPCAssociation) string { return *a.Id }, in.MaxResults, in.NextToken)
		return &sdk.ListServiceNetworkVpcAssociationsOutput{Items: each[types.ServiceNetworkVpcAssociationSummary](part), NextToken: next}, err
	})
}

// hidesTags reports whether an ARN is that of a VPC association which another account has made.
func (f *Fake) hidesTags(arn *string) bool {
	a, err := f.vpcAssociations.find(f.shown(), arn)
	return err == nil && *a.CreatedBy != f.Account
}

// VPCAssociations lists the network associations of all VPCs, oldest first.
func (f *Fake) VPCAssociations() []VPCAssociation { return f.vpcAssociations.list(f.present(), "") }

// VPCSettings are what [Fake.PutVPCAssociation] gives an association.
type VPCSettings struct {
	SecurityGroups []string
	Tags           map[string]string
	// CreatedBy is an account, by default the fake's own.
	CreatedBy string
}

// PutVPCAssociation makes or changes the association of a VPC with a network, at
// once, as if done outside the controller. Unlike the API, it lets the VPC be in several networks.
func (f *Fake) PutVPCAssociation(network, vpc string, settings VPCSettings) error {
	networks := f.networksNamed(network)
	if len(networks) == 0 {
		return fmt.Errorf("there is no service network %s; create it first", network)
	}
	err := cmp.Or(checkTags(settings.Tags), checkSecurityGroups(settings.SecurityGroups, 0))
	if err != nil {
		return err
	}
	var a VPCAssociation
	existing := f.vpcAssociations.where(func(a VPCAssociation) bool { return *a.VpcId == vpc && *a.ServiceNetworkName == network })
	if len(existing) == 0 {
		a = f.newVPCAssociation(networks[0], vpc, settings.Tags)
	} else {
		a = existing[0]
		err = f.setTags(*a.Arn, maps.Clone(settings.Tags))
	}
	a.SecurityGroupIds = slices.Clone(settings.SecurityGroups)
	a.CreatedBy = new(cmp.Or(settings.CreatedBy, f.Account))
	f.putVPC(a, cmp.Or(a.Status, types.ServiceNetworkVpcAssociationStatusActive))
	return err
}

// RemoveVPCAssociation deletes an association at once.
func (f *Fake) RemoveVPCAssociation(a VPCAssociation) { f.vpcAssociations.remove(a.Id) }
