package compute

import (
	"cmp"
	"context"
	"maps"
	"regexp"

	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/googleapis/gax-go/v2"

	port "github.com/towtank/towtank/engine/cloud/compute"
)

// Insert starts to create a hybrid NEG, which no read shows until that is done. Only then is the quota checked.
func (f *Fake) Insert(_ context.Context, in *computepb.InsertNetworkEndpointGroupRequest, _ ...gax.CallOption) (*computepb.Operation, error) {
	n, badInput := readNEG(in)
	checkNameFree := func() *refusal {
		if _, taken := f.groups[n.Key]; taken {
			return alreadyExists.because("The resource '%s' already exists", f.groupPath(n.Key))
		}
		return nil
	}
	return f.mutate(request{op: port.Insert, project: in.GetProject(), key: n.Key, badInput: badInput}, in.GetRequestId(), mutation{
		write:  Write{Inserted: n},
		accept: checkNameFree,
		check:  func() *refusal { return cmp.Or(checkNameFree(), f.checkNEGQuota(regionOf(n.Zone))) },
		apply:  func(*operation) { f.putGroup(n) },
	})
}

var networkSyntax = regexp.MustCompile(`^(?:https://(?:www|compute)\.googleapis\.com/compute/v1/)?(projects/[^/]+/)?(global/networks/` + namePattern + `)$`)

func readNEG(in *computepb.InsertNetworkEndpointGroupRequest) (NEG, *refusal) {
	resource := in.GetNetworkEndpointGroupResource()
	n := NEG{
		Key: Key{in.GetZone(), resource.GetName()}, Type: EndpointType(resource.GetNetworkEndpointType()),
		Description: resource.GetDescription(), Annotations: maps.Clone(resource.GetAnnotations()),
	}
	if parts := networkSyntax.FindStringSubmatch(resource.GetNetwork()); parts != nil {
		n.Network = baseURL + cmp.Or(parts[1], "projects/"+in.GetProject()+"/") + parts[2]
	}
	badInput := checkName("resource.name", n.Name)
	switch {
	case badInput != nil:
		return n, badInput
	case n.Type != Hybrid:
		return n, notModelled.because("a networkEndpointType other than %s", Hybrid)
	case n.Network == "" && resource.GetNetwork() != "":
		return n, badField("resource.network", resource.GetNetwork(), "The URL is malformed.")
	case resource.GetSubnetwork() != "":
		return n, badField("resource.subnetwork", resource.GetSubnetwork(), "A hybrid network endpoint group has no subnetwork.")
	default:
		return n, onlyFields(resource, "name", "description", "annotations", "network", "network_endpoint_type")
	}
}

func (f *Fake) checkNEGQuota(region string) *refusal {
	count := 0
	for key := range f.groups {
		if regionOf(key.Zone) == region {
			count++
		}
	}
	if count >= f.Quotas.NEGsPerRegion {
		return quotaExceeded.because("Quota 'NETWORK_ENDPOINT_GROUPS' exceeded. Limit: %d in region %s.", f.Quotas.NEGsPerRegion, region)
	}
	return nil
}

// Delete starts to delete a NEG, with any endpoints that it has, unless a backend service uses it.
func (f *Fake) Delete(_ context.Context, in *computepb.DeleteNetworkEndpointGroupRequest, _ ...gax.CallOption) (*computepb.Operation, error) {
	key := Key{in.GetZone(), in.GetNetworkEndpointGroup()}
	var g group
	return f.mutate(request{op: port.Delete, project: in.GetProject(), key: key}, in.GetRequestId(), mutation{
		accept: func() (refused *refusal) {
			g, refused = f.findGroup(key, f.now())
			if refused != nil || f.LateRefusal {
				return refused
			}
			return f.checkUnused(key)
		},
		check: func() *refusal { return cmp.Or(f.checkNotDeleted(g), f.checkUnused(key)) },
		apply: func(*operation) { f.RemoveNEG(key) },
	})
}

func (f *Fake) checkUnused(key Key) *refusal {
	if users := f.usersOf(key); len(users) > 0 {
		return inUse.because("The network_endpoint_group resource '%s' is already being used by '%s'", f.groupPath(key), f.servicePath(users[0].Name))
	}
	return nil
}
