package ec2client

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/ec2"
)

// An Interface is a network interface. It may lack either address family.
type Interface struct {
	ID, MAC, Subnet, Account, Description string
	Type                                  types.NetworkInterfaceType
	IPv4, IPv6                            netip.Addr
	Tags                                  map[string]string
	// AttachedTo is an instance's ID, or "".
	AttachedTo string
	// OtherCluster is set if a tag names another cluster. Such an interface is not ours to delete.
	OtherCluster bool
}

func (c *Client) newInterface(from types.NetworkInterface) Interface {
	i := Interface{
		ID: aws.ToString(from.NetworkInterfaceId), MAC: aws.ToString(from.MacAddress), Subnet: aws.ToString(from.SubnetId),
		Account: aws.ToString(from.OwnerId), Description: aws.ToString(from.Description), Type: from.InterfaceType, Tags: map[string]string{},
	}
	i.IPv4, _ = netip.ParseAddr(aws.ToString(from.PrivateIpAddress))
	if len(from.Ipv6Addresses) > 0 {
		i.IPv6, _ = netip.ParseAddr(aws.ToString(from.Ipv6Addresses[0].Ipv6Address))
	}
	if from.Attachment != nil {
		i.AttachedTo = aws.ToString(from.Attachment.InstanceId)
	}
	for _, tag := range from.TagSet {
		i.Tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	i.OtherCluster = slices.ContainsFunc(i.Clusters(), func(name string) bool { return name != c.clusterName })
	return i
}

// Clusters lists the cluster names in the interface's tags, in no order.
func (i Interface) Clusters() (names []string) {
	for key, value := range i.Tags {
		if name, found := strings.CutPrefix(key, vpc.ClusterTagPrefix); found {
			names = append(names, name)
		} else if key == vpc.ClusterTag {
			names = append(names, value)
		}
	}
	return names
}

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

// Tagged selects the interfaces whose tag has one of the values.
func Tagged(key string, values ...string) types.Filter { return filter("tag:"+key, values...) }

// Interfaces lists the interfaces that pass all of the filters.
func (c *Client) Interfaces(ctx context.Context, filters ...types.Filter) (all []Interface, err error) {
	in := &sdk.DescribeNetworkInterfacesInput{Filters: filters, MaxResults: &c.pageLimit}
	for {
		page, err := cloud.Call(ctx, c.account, ec2.DescribeNetworkInterfaces, c.api.DescribeNetworkInterfaces, in)
		if err != nil {
			return nil, err
		}
		for _, described := range page.NetworkInterfaces {
			all = append(all, c.newInterface(described))
		}
		in.NextToken = page.NextToken
		if aws.ToString(in.NextToken) == "" {
			return all, nil
		}
	}
}

// candidates is [Client.Interfaces] without the interfaces of other clusters.
func (c *Client) candidates(ctx context.Context, filters ...types.Filter) ([]Interface, error) {
	all, err := c.Interfaces(ctx, filters...)
	return slices.DeleteFunc(all, func(i Interface) bool { return i.OtherCluster }), err
}

// Available lists the unattached interfaces in the VPC that this controller, AWS's VPC resource controller
// or a CNI has created, except those of other clusters.
func (c *Client) Available(ctx context.Context, filters ...types.Filter) ([]Interface, error) {
	return c.candidates(ctx, append(filters, filter("status", string(types.NetworkInterfaceStatusAvailable)),
		filter("vpc-id", c.vpcID), Tagged(vpc.OwnerTag, vpc.OwnerController, vpc.OwnerCNI))...)
}

// Trunks lists the trunk interfaces that are tagged with the cluster's name.
func (c *Client) Trunks(ctx context.Context) ([]Interface, error) {
	return c.candidates(ctx, filter("interface-type", string(types.NetworkInterfaceTypeTrunk)),
		filter("vpc-id", c.vpcID), Tagged(vpc.ClusterTagPrefix+c.clusterName, "owned"))
}

// OwnBranches lists the branches on some trunks that are tagged with the cluster's UID.
// Another cluster can have the same name by mistake, but not the same UID.
func (c *Client) OwnBranches(ctx context.Context, trunkIDs []string) (all []Interface, err error) {
	for batch := range slices.Chunk(trunkIDs, MaxFilterValues) {
		uid, err := c.clusterUID(ctx)
		if err != nil {
			return nil, err
		}
		found, err := c.candidates(ctx, Tagged(vpc.TrunkTag, batch...), Tagged(vpc.ClusterUIDTag, uid))
		if err != nil {
			return nil, fmt.Errorf("listing the branches of %d trunks: %w", len(batch), err)
		}
		all = append(all, found...)
	}
	return all, nil
}

// LeftBehind lists the available interfaces that are tagged with an instance: its branches, and the IDs of the others.
func (c *Client) LeftBehind(ctx context.Context, instanceID string) (branches []Interface, others []string, err error) {
	available, err := c.Available(ctx, Tagged(vpc.InstanceTag, instanceID))
	if err != nil {
		return nil, nil, fmt.Errorf("listing what instance %s has left: %w", instanceID, err)
	}
	for _, i := range available {
		if i.Tags[vpc.TrunkTag] != "" {
			branches = append(branches, i)
		} else {
			others = append(others, i.ID)
		}
	}
	return branches, others, nil
}
