package lattice

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/fakes/internal/awsfake"
)

// CreateServiceNetwork makes a network, at once.
func (f *Fake) CreateServiceNetwork(_ context.Context, in *sdk.CreateServiceNetworkInput, _ ...func(*sdk.Options)) (*sdk.CreateServiceNetworkOutput, error) {
	return create(f, in, in.Name, in.ClientToken, func(in *sdk.CreateServiceNetworkInput) (*sdk.CreateServiceNetworkOutput, error) {
		if in.AuthType == types.AuthTypeAwsIam || in.SharingConfig != nil {
			return nil, awsfake.NotModelled("a network's auth type or sharing")
		}
		n, err := f.addNetwork(in.Name, in.Tags)
		return as[sdk.CreateServiceNetworkOutput](n), err
	})
}

func (f *Fake) addNetwork(name *string, tags map[string]string) (n ServiceNetwork, err error) {
	if err := cmp.Or(f.networks.checkName(name, 63), checkTags(tags), f.networks.room("", f.Quotas.Networks)); err != nil {
		return n, err
	}
	if len(f.networksNamed(*name)) > 0 {
		return n, conflict("A service network named %s exists already", *name)
	}
	n.Name = name
	n.Id, n.Arn, n.CreatedAt = f.networks.add("", tags)
	f.networks.put(n.Id, n, "("+*name+") exists")
	return n, nil
}

func (f *Fake) networksNamed(name string) []ServiceNetwork {
	return f.networks.where(func(n ServiceNetwork) bool { return *n.Name == name })
}

// ListServiceNetworks shows no tags, and no counts.
func (f *Fake) ListServiceNetworks(_ context.Context, in *sdk.ListServiceNetworksInput, _ ...func(*sdk.Options)) (*sdk.ListServiceNetworksOutput, error) {
	return call(f, in, nil, func(in *sdk.ListServiceNetworksInput) (*sdk.ListServiceNetworksOutput, error) {
		part, next, err := page(f.networks.list(f.shown(), ""), func(n ServiceNetwork) string { return *n.Id }, in.MaxResults, in.NextToken)
		return &sdk.ListServiceNetworksOutput{Items: each[ServiceNetwork](part), NextToken: next}, err
	})
}

// CreateServiceNetworkVpcAssociation joins a VPC, which can be in only one network, after a while.
func (f *Fake) CreateServiceNetworkVpcAssociation(_ context.Context, in *sdk.CreateServiceNetworkVpcAssociationInput, _ ...func(*sdk.Options)) (*sdk.CreateServiceNetworkVpcAssociationOutput, error) {
	return create(f, in, in.ServiceNetworkIdentifier, in.ClientToken, func(in *sdk.CreateServiceNetworkVpcAssociationInput) (*sdk.CreateServiceNetworkVpcAssociationOutput, error) {
		vpc := aws.ToString(in.VpcIdentifier)
		n, err := f.networks.now(in.ServiceNetworkIdentifier)
		switch err = cmp.Or(err, checkTags(in.Tags)); {
		case err != nil:
			return nil, err
		case len(in.SecurityGroupIds) > 0 || in.DnsOptions != nil || in.PrivateDnsEnabled != nil:
			return nil, awsfake.NotModelled("an association's security groups or DNS")
		case !f.network.HasVPC(vpc):
			return nil, notFound("VPC", vpc)
		case len(f.vpcAssociations.where(func(a VPCAssociation) bool { return *a.VpcId == vpc })) > 0:
			return nil, conflict("VPC %s is associated with a service network already", vpc)
		}
		a := f.addVPC(n, vpc, in.Tags, types.ServiceNetworkVpcAssociationStatusCreateInProgress)
		f.later("association of", vpc, func() {
			if a, err := f.vpcAssociations.now(a.Id); err == nil {
				f.putVPC(a, types.ServiceNetworkVpcAssociationStatusActive)
			}
		})
		return as[sdk.CreateServiceNetworkVpcAssociationOutput](a), nil
	})
}

func (f *Fake) addVPC(n ServiceNetwork, vpc string, tags map[string]string, status types.ServiceNetworkVpcAssociationStatus) VPCAssociation {
	a := VPCAssociation{ServiceNetworkArn: n.Arn, ServiceNetworkId: n.Id, ServiceNetworkName: n.Name, VpcId: &vpc, CreatedBy: new(f.Account), Status: status}
	a.Id, a.Arn, a.CreatedAt = f.vpcAssociations.add("", tags)
	f.putVPC(a, status)
	return a
}

func (f *Fake) putVPC(a VPCAssociation, status types.ServiceNetworkVpcAssociationStatus) {
	a.Status = status
	f.vpcAssociations.put(a.Id, a, fmt.Sprintf("(%s in %s) is %s", *a.VpcId, *a.ServiceNetworkName, status))
}

// names reports whether an identifier, if there is one, stands for an id.
func names(identifier, id *string) bool { return identifier == nil || path.Base(*identifier) == *id }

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
		return &sdk.ListServiceNetworkVpcAssociationsOutput{Items: each[VPCAssociation](part), NextToken: next}, err
	})
}

// ServiceNetworks lists the networks, oldest first.
func (f *Fake) ServiceNetworks() []ServiceNetwork { return f.networks.list(f.present(), "") }

// PutServiceNetwork makes a network that a VPC is in, at once, as someone else's
// doing. Unlike a request, it lets the VPC be in several.
func (f *Fake) PutServiceNetwork(name, vpc string) error {
	if len(f.networksNamed(name)) > 0 {
		return nil
	}
	n, err := f.addNetwork(&name, nil)
	if err == nil {
		f.addVPC(n, vpc, nil, types.ServiceNetworkVpcAssociationStatusActive)
	}
	return err
}

// RemoveServiceNetwork deletes a network and its associations, at once.
func (f *Fake) RemoveServiceNetwork(name string) {
	for _, a := range f.associations.where(func(a Association) bool { return *a.ServiceNetworkName == name }) {
		f.associations.remove(a.Id)
	}
	for _, a := range f.vpcAssociations.where(func(a VPCAssociation) bool { return *a.ServiceNetworkName == name }) {
		f.vpcAssociations.remove(a.Id)
	}
	for _, n := range f.networksNamed(name) {
		f.networks.remove(n.Id)
	}
}
