package lattice

import (
	"cmp"
	"context"
	"maps"
	"path"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/fakes/internal/awsfake"
)

// CreateServiceNetwork makes a network, at once.
func (f *Fake) CreateServiceNetwork(_ context.Context, in *sdk.CreateServiceNetworkInput, _ ...func(*sdk.Options)) (*sdk.CreateServiceNetworkOutput, error) {
	return create(f, in, in.Name, in.ClientToken, func(in *sdk.CreateServiceNetworkInput) (*sdk.CreateServiceNetworkOutput, error) {
		if in.SharingConfig != nil {
			return nil, awsfake.NotModelled("a network's sharing")
		}
		authType := cmp.Or(in.AuthType, types.AuthTypeNone)
		if err := oneOf("authType", authType); err != nil {
			return nil, err
		}
		n, err := f.addNetwork(in.Name, in.Tags)
		if err != nil {
			return nil, err
		}
		f.SetAuthType(*n.Arn, authType)
		out := as[sdk.CreateServiceNetworkOutput](n)
		out.AuthType = authType
		return out, nil
	})
}

func (f *Fake) addNetwork(name *string, tags map[string]string) (n ServiceNetwork, err error) {
	if err := cmp.Or(f.networks.checkName(name, 63), checkTags(tags), f.networks.checkQuota("", f.Quotas.Networks)); err != nil {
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

// DeleteServiceNetwork refuses a network that a VPC or a service is in, and takes its subscriptions with it.
func (f *Fake) DeleteServiceNetwork(_ context.Context, in *sdk.DeleteServiceNetworkInput, _ ...func(*sdk.Options)) (*sdk.DeleteServiceNetworkOutput, error) {
	return call(f, in, in.ServiceNetworkIdentifier, func(in *sdk.DeleteServiceNetworkInput) (*sdk.DeleteServiceNetworkOutput, error) {
		n, err := f.networks.now(in.ServiceNetworkIdentifier)
		if err != nil {
			return nil, err
		}
		vpcs := f.vpcAssociations.where(func(a VPCAssociation) bool { return *a.ServiceNetworkId == *n.Id })
		services := f.associations.where(func(a Association) bool { return *a.ServiceNetworkId == *n.Id })
		if len(vpcs)+len(services) > 0 {
			return nil, conflict("Service network %s has a VPC or a service associated", *n.Id)
		}
		f.RemoveServiceNetwork(*n.Name)
		return &sdk.DeleteServiceNetworkOutput{}, nil
	})
}

// names reports whether an identifier (an id or an ARN) refers to an id. A nil identifier matches every id.
func names(identifier, id *string) bool { return identifier == nil || path.Base(*identifier) == *id }

// ServiceNetworks lists the networks, oldest first.
func (f *Fake) ServiceNetworks() []ServiceNetwork { return f.networks.list(f.present(), "") }

// PutServiceNetwork makes a network that a VPC is in, at once, as if done outside the
// controller. Unlike the API, it lets the VPC be in several networks.
func (f *Fake) PutServiceNetwork(name, vpc string) error {
	if len(f.networksNamed(name)) > 0 {
		return nil
	}
	n, err := f.addNetwork(&name, nil)
	if err == nil {
		f.putVPC(f.newVPCAssociation(n, vpc, nil), types.ServiceNetworkVpcAssociationStatusActive)
	}
	return err
}

// TagServiceNetwork replaces a network's tags, at once, as if done outside the controller.
func (f *Fake) TagServiceNetwork(name string, tags map[string]string) error {
	for _, n := range f.networksNamed(name) {
		if !maps.Equal(f.Tags(*n.Arn), tags) {
			return f.setTags(*n.Arn, maps.Clone(tags))
		}
	}
	return nil
}

// RemoveServiceNetwork deletes a network with its associations and subscriptions, at once.
func (f *Fake) RemoveServiceNetwork(name string) {
	for _, a := range f.associations.where(func(a Association) bool { return *a.ServiceNetworkName == name }) {
		f.associations.remove(a.Id)
	}
	for _, a := range f.vpcAssociations.where(func(a VPCAssociation) bool { return *a.ServiceNetworkName == name }) {
		f.vpcAssociations.remove(a.Id)
	}
	for _, n := range f.networksNamed(name) {
		f.unsubscribe(n.Id)
		f.networks.remove(n.Id)
	}
}
