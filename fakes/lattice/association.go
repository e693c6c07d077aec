package lattice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"k8s.io/utils/ptr"
)

// CreateServiceNetworkServiceAssociation joins an active service to a network, after a while.
func (f *Fake) CreateServiceNetworkServiceAssociation(_ context.Context, in *sdk.CreateServiceNetworkServiceAssociationInput, _ ...func(*sdk.Options)) (*sdk.CreateServiceNetworkServiceAssociationOutput, error) {
	return create(f, in, in.ServiceIdentifier, in.ClientToken, func(in *sdk.CreateServiceNetworkServiceAssociationInput) (*sdk.CreateServiceNetworkServiceAssociationOutput, error) {
		n, noNetwork := f.networks.now(in.ServiceNetworkIdentifier)
		s, noService := f.activeService(in.ServiceIdentifier)
		if err := cmp.Or(noNetwork, noService, checkTags(in.Tags)); err != nil {
			return nil, err
		}
		others := f.associations.where(func(a Association) bool { return *a.ServiceNetworkId == *n.Id })
		switch {
		case slices.ContainsFunc(others, func(a Association) bool { return *a.ServiceId == *s.Id }):
			return nil, conflict("Service %s is associated with %s already", *s.Id, *n.Id)
		case s.CustomDomainName != nil && slices.ContainsFunc(others, func(a Association) bool { return ptr.Equal(a.CustomDomainName, s.CustomDomainName) }):
			return nil, conflict("A service with the custom domain %s is associated with %s already", *s.CustomDomainName, *n.Id)
		case len(others) >= f.Quotas.ServicesPerNetwork:
			return nil, overQuota(f.associations.kind, f.Quotas.ServicesPerNetwork)
		}
		a := Association{
			ServiceArn: s.Arn, ServiceId: s.Id, ServiceName: s.Name, CustomDomainName: s.CustomDomainName, DnsEntry: s.DnsEntry,
			ServiceNetworkArn: n.Arn, ServiceNetworkId: n.Id, ServiceNetworkName: n.Name, CreatedBy: new(f.Account),
		}
		a.Id, a.Arn, a.CreatedAt = f.associations.add("", in.Tags)
		a = f.putAssociation(a, types.ServiceNetworkServiceAssociationStatusCreateInProgress)
		f.later("association of", *s.Name, func() {
			if a, err := f.associations.now(a.Id); err == nil {
				f.putAssociation(a, types.ServiceNetworkServiceAssociationStatusActive)
				f.noteArrival(a)
			}
		})
		return as[sdk.CreateServiceNetworkServiceAssociationOutput](a), nil
	})
}

func (f *Fake) putAssociation(a Association, status types.ServiceNetworkServiceAssociationStatus) Association {
	a.Status = status
	f.associations.put(a.Id, a, fmt.Sprintf("(%s in %s) is %s", *a.ServiceName, *a.ServiceNetworkName, status))
	return a
}

// DeleteServiceNetworkServiceAssociation refuses an association that is being created or deleted.
func (f *Fake) DeleteServiceNetworkServiceAssociation(_ context.Context, in *sdk.DeleteServiceNetworkServiceAssociationInput, _ ...func(*sdk.Options)) (*sdk.DeleteServiceNetworkServiceAssociationOutput, error) {
	return call(f, in, in.ServiceNetworkServiceAssociationIdentifier, func(in *sdk.DeleteServiceNetworkServiceAssociationInput) (*sdk.DeleteServiceNetworkServiceAssociationOutput, error) {
		a, err := f.associations.now(in.ServiceNetworkServiceAssociationIdentifier)
		if err != nil {
			return nil, err
		} else if a.Status != types.ServiceNetworkServiceAssociationStatusActive {
			return nil, conflict("Association %s is %s", *a.Id, a.Status)
		}
		f.noteDeparture(a)
		a = f.putAssociation(a, types.ServiceNetworkServiceAssociationStatusDeleteInProgress)
		f.later("disassociation of", *a.ServiceName, func() { f.associations.remove(a.Id) })
		return as[sdk.DeleteServiceNetworkServiceAssociationOutput](a), nil
	})
}

// ListServiceNetworkServiceAssociations needs a network, a service, or both.
func (f *Fake) ListServiceNetworkServiceAssociations(_ context.Context, in *sdk.ListServiceNetworkServiceAssociationsInput, _ ...func(*sdk.Options)) (*sdk.ListServiceNetworkServiceAssociationsOutput, error) {
	subject := cmp.Or(in.ServiceIdentifier, in.ServiceNetworkIdentifier)
	return call(f, in, subject, func(in *sdk.ListServiceNetworkServiceAssociationsInput) (*sdk.ListServiceNetworkServiceAssociationsOutput, error) {
		if subject == nil {
			return nil, invalid("The request needs a service network or a service")
		}
		all := slices.DeleteFunc(f.associations.list(f.shown(), ""), func(a Association) bool {
			return !names(in.ServiceNetworkIdentifier, a.ServiceNetworkId) || !names(in.ServiceIdentifier, a.ServiceId)
		})
		part, next, err := page(all, func(a Association) string { return *a.Id }, in.MaxResults, in.NextToken)
		return &sdk.ListServiceNetworkServiceAssociationsOutput{Items: each[Association](part), NextToken: next}, err
	})
}

// Associations lists a service's associations with networks, in any state.
func (f *Fake) Associations(s Service) []Association {
	return f.associations.where(func(a Association) bool { return *a.ServiceId == *s.Id })
}
