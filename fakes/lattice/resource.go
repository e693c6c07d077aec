package lattice

import (
	"reflect"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// resourceOf names the service, target group or network that a request is about.
// A listener, a rule and a service's association are named after their service, a VPC's
// association after its network, and a subscription after the resource that it logs.
func (f *Fake) resourceOf(input any, subject *string) string {
	identifier := aws.ToString(subject)
	if fields := reflect.ValueOf(input).Elem(); fields.IsValid() { // The SDK takes nil for an empty request.
		if field := fields.FieldByName("ServiceIdentifier"); field.IsValid() && !field.IsNil() {
			identifier = field.Elem().String()
		}
	}
	// In an ARN, the outermost resource comes first.
	if parts := strings.Split(identifier, "/"); len(parts) > 1 {
		identifier = parts[1]
	}
	if service, known := f.services.last(identifier); known {
		return aws.ToString(service.Name)
	}
	if group, known := f.groups.last(identifier); known {
		return aws.ToString(group.Name)
	}
	if network, known := f.networks.last(identifier); known {
		return aws.ToString(network.Name)
	}
	if association, known := f.associations.last(identifier); known {
		return aws.ToString(association.ServiceName)
	}
	association, known := f.vpcAssociations.last(identifier)
	if known {
		return aws.ToString(association.ServiceNetworkName)
	}
	subscription, known := f.subscriptions.last(identifier)
	if known {
		return f.LoggedName(subscription)
	}
	return identifier
}

// last returns a resource as it is, or as it was before it was deleted.
func (t table[T]) last(id string) (value T, known bool) {
	if r := t.rows[id]; r != nil {
		return r.Last()
	}
	return value, false
}
