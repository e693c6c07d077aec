package api

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

// A Network is a service network.
type Network struct{ ID, ARN, Name string }

// Is reports whether the network has that name or id.
func (n Network) Is(nameOrID string) bool { return n.Name == nameOrID || n.ID == nameOrID }

// PickNetwork returns the one network of a name or an id. Its error carries the reason for a Gateway's condition.
func PickNetwork(networks []Network, nameOrID string) (Network, error) {
	found := slices.DeleteFunc(slices.Clone(networks), func(n Network) bool { return !n.Is(nameOrID) })
	switch len(found) {
	case 1:
		return found[0], nil
	case 0:
		return Network{}, engine.Failed(model.ReasonPending, fmt.Errorf("there is no service network %s; create it, or share it with this account", nameOrID))
	default:
		return Network{}, engine.Failed(model.ReasonInvalid, fmt.Errorf("%d service networks are named %s; name the Gateway after the id of one", len(found), nameOrID))
	}
}

// Networks lists the account's own service networks, and those that are shared with it.
func (c *Client) Networks(ctx context.Context) (all []Network, err error) {
	items, err := ListAll[types.ServiceNetworkSummary](ctx, c, port.ListServiceNetworks, c.Lattice.ListServiceNetworks, sdk.ListServiceNetworksInput{MaxResults: new(PageSize)})
	for _, item := range items {
		all = append(all, Network{aws.ToString(item.Id), aws.ToString(item.Arn), aws.ToString(item.Name)})
	}
	return all, err
}

// A VPCAssociation puts a VPC into a service network.
type VPCAssociation struct {
	ID, ARN string
	Network Network
	Status  types.ServiceNetworkVpcAssociationStatus
	// CreatedBy is the id of an account, or "".
	CreatedBy string
	// The list call does not return the remaining fields.
	SecurityGroups []string
	Tags           model.Tags
}

// VPCAssociations lists the associations of the cluster's VPC.
func (c *Client) VPCAssociations(ctx context.Context) (all []VPCAssociation, err error) {
	items, err := ListAll[types.ServiceNetworkVpcAssociationSummary](ctx, c, port.ListServiceNetworkVPCAssociations, c.Lattice.ListServiceNetworkVpcAssociations,
		sdk.ListServiceNetworkVpcAssociationsInput{VpcIdentifier: &c.Opts.VPCID})
	for _, item := range items {
		all = append(all, VPCAssociation{
			ID: aws.ToString(item.Id), ARN: aws.ToString(item.Arn), Status: item.Status, CreatedBy: aws.ToString(item.CreatedBy),
			Network: Network{aws.ToString(item.ServiceNetworkId), aws.ToString(item.ServiceNetworkArn), aws.ToString(item.ServiceNetworkName)},
		})
	}
	return all, err
}

// A Resource is a service or a service network. Either can have an auth policy and access logs.
type Resource struct {
	ID, ARN, Name string
	IsNetwork     bool
}

// Resource returns the service as a Resource.
func (s ServiceSummary) Resource() Resource { return Resource{s.ID, s.ARN, s.Name, false} }

// Resource returns the network as a Resource.
func (n Network) Resource() Resource { return Resource{n.ID, n.ARN, n.Name, true} }

func (r Resource) String() string {
	if r.IsNetwork {
		return "service network " + r.Name
	}
	return "service " + r.Name
}

// Auth says who may send requests to a [Resource].
type Auth struct {
	// Policy counts only if RequiresIAM is set.
	RequiresIAM bool
	Policy      string
	// Changing says that the resource is being created or deleted, and cannot be updated.
	Changing bool
}

// HasPolicy compares the policy with a document, ignoring spacing and the order of keys.
func (a Auth) HasPolicy(document string) bool {
	var x, y map[string]any
	return json.Unmarshal([]byte(a.Policy), &x) == nil && json.Unmarshal([]byte(document), &y) == nil && reflect.DeepEqual(x, y)
}

// Auth reads a resource's auth type and policy.
func (c *Client) Auth(ctx context.Context, r Resource) (auth Auth, err error) {
	if r.IsNetwork {
		out, err := cloud.Call(ctx, c.Account, port.GetServiceNetwork, c.Lattice.GetServiceNetwork, &sdk.GetServiceNetworkInput{ServiceNetworkIdentifier: &r.ID})
		if err != nil {
			return auth, fmt.Errorf("reading %s: %w", r, err)
		}
		auth.RequiresIAM = out.AuthType == types.AuthTypeAwsIam
	} else {
		out, err := cloud.Call(ctx, c.Account, port.GetService, c.Lattice.GetService, &sdk.GetServiceInput{ServiceIdentifier: &r.ID})
		if err != nil {
			return auth, fmt.Errorf("reading %s: %w", r, err)
		}
		auth.RequiresIAM = out.AuthType == types.AuthTypeAwsIam
		auth.Changing = out.Status != types.ServiceStatusActive
	}
	out, err := cloud.Call(ctx, c.Account, port.GetAuthPolicy, c.Lattice.GetAuthPolicy, &sdk.GetAuthPolicyInput{ResourceIdentifier: &r.ID})
	if err == nil {
		auth.Policy = aws.ToString(out.Policy)
	} else if !IsNotFound(err) {
		return auth, fmt.Errorf("reading the auth policy of %s: %w", r, err)
	}
	return auth, nil
}
