package ec2

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// DescribeNetworkInterfaces takes ids and the filters network-interface-id, vpc-id,
// subnet-id, status, interface-type, description, attachment.instance-id,
// addresses.private-ip-address, ipv6-addresses.ipv6-address, tag-key and tag:KEY.
func (f *Fake) DescribeNetworkInterfaces(_ context.Context, in *sdk.DescribeNetworkInterfacesInput, _ ...func(*sdk.Options)) (*sdk.DescribeNetworkInterfacesOutput, error) {
	return describe(f, query[Interface]{
		action: "DescribeNetworkInterfaces", from: f.interfaces.store, notFound: "InvalidNetworkInterfaceID.NotFound",
		candidates: f.interfaces.candidates, lags: true,
		managed: func(i Interface) bool { return i.Managed }, includeManaged: in.IncludeManagedResources,
		fields: map[string]func(Interface) string{
			"network-interface-id": func(i Interface) string { return i.ID },
			"vpc-id":               func(i Interface) string { return i.VPC },
			"subnet-id":            func(i Interface) string { return i.Subnet },
			"status":               func(i Interface) string { return string(i.Status) },
			"interface-type":       func(i Interface) string { return string(i.Type) },
			"description":          func(i Interface) string { return i.Description },
			byInstance:             func(i Interface) string { return i.Attachment.Instance },
		},
		lists: map[string]func(time.Duration, Interface) []string{
			"addresses.private-ip-address": f.addressesThat(netip.Addr.Is4),
			"ipv6-addresses.ipv6-address":  f.addressesThat(netip.Addr.Is6),
		},
		tags: func(i Interface) map[string]string { return i.Tags },
		ids:  in.NetworkInterfaceIds, filters: in.Filters, maxResults: in.MaxResults, token: in.NextToken, dryRun: in.DryRun,
	}, func(p page[Interface]) *sdk.DescribeNetworkInterfacesOutput {
		out := &sdk.DescribeNetworkInterfacesOutput{NextToken: p.next}
		for _, i := range p.items {
			out.NetworkInterfaces = append(out.NetworkInterfaces, f.renderInterface(p.at, i))
		}
		return out
	})
}

func (f *Fake) addressesThat(are func(netip.Addr) bool) func(time.Duration, Interface) []string {
	return func(at time.Duration, i Interface) (texts []string) {
		for _, ip := range f.listedAddresses(at, i) {
			if are(ip) {
				texts = append(texts, ip.String())
			}
		}
		return texts
	}
}

func renderTags(tags map[string]string) (all []types.Tag) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		all = append(all, types.Tag{Key: &key, Value: new(tags[key])})
	}
	return all
}

// renderInterface shows an interface, with the addresses that it held for pods at a time.
func (f *Fake) renderInterface(podsAt time.Duration, i Interface) types.NetworkInterface {
	ip := i.Addresses[0].As4()
	out := types.NetworkInterface{
		NetworkInterfaceId: &i.ID, VpcId: &i.VPC, SubnetId: &i.Subnet, AvailabilityZone: &i.Zone, OwnerId: new(f.Account),
		InterfaceType: i.Type, Status: i.Status, Description: &i.Description, TagSet: renderTags(i.Tags),
		MacAddress: new(fmt.Sprintf("02:00:%02x:%02x:%02x:%02x", ip[0], ip[1], ip[2], ip[3])), PrivateIpAddress: new(i.Addresses[0].String()),
		PrivateIpAddresses: []types.NetworkInterfacePrivateIpAddress{{PrivateIpAddress: new(i.Addresses[0].String()), Primary: new(true)}},
	}
	for _, id := range i.Groups {
		out.Groups = append(out.Groups, types.GroupIdentifier{GroupId: &id})
	}
	for _, ip := range f.listedAddresses(podsAt, i)[1:] {
		if ip.Is6() {
			out.Ipv6Addresses = append(out.Ipv6Addresses, types.NetworkInterfaceIpv6Address{Ipv6Address: new(ip.String())})
		} else {
			out.PrivateIpAddresses = append(out.PrivateIpAddresses, types.NetworkInterfacePrivateIpAddress{PrivateIpAddress: new(ip.String()), Primary: new(false)})
		}
	}
	for _, block := range i.Assigned {
		if !block.IsSingleIP() {
			out.Ipv4Prefixes = append(out.Ipv4Prefixes, types.Ipv4PrefixSpecification{Ipv4Prefix: new(block.String())})
		}
	}
	if a := i.Attachment; a.ID != "" {
		out.Attachment = &types.NetworkInterfaceAttachment{
			AttachmentId: &a.ID, InstanceId: &a.Instance, DeviceIndex: new(int32(a.DeviceIndex)), NetworkCardIndex: new(int32(0)),
			DeleteOnTermination: &a.DeleteOnTermination, Status: types.AttachmentStatus(i.Status),
		}
		if i.Status == types.NetworkInterfaceStatusInUse {
			out.Attachment.Status = types.AttachmentStatusAttached
		}
	}
	return out
}

// renderAttached shows an interface as part of its instance, for which the SDK has separate types.
func (f *Fake) renderAttached(podsAt time.Duration, i Interface) types.InstanceNetworkInterface {
	whole := f.renderInterface(podsAt, i)
	a := whole.Attachment
	out := types.InstanceNetworkInterface{
		NetworkInterfaceId: whole.NetworkInterfaceId, VpcId: whole.VpcId, SubnetId: whole.SubnetId, OwnerId: whole.OwnerId,
		InterfaceType: new(string(i.Type)), Status: i.Status, Description: whole.Description, Groups: whole.Groups,
		MacAddress: whole.MacAddress, PrivateIpAddress: whole.PrivateIpAddress,
		Attachment: &types.InstanceNetworkInterfaceAttachment{
			AttachmentId: a.AttachmentId, DeviceIndex: a.DeviceIndex, NetworkCardIndex: a.NetworkCardIndex, DeleteOnTermination: a.DeleteOnTermination, Status: a.Status,
		},
	}
	for _, ip := range whole.PrivateIpAddresses {
		out.PrivateIpAddresses = append(out.PrivateIpAddresses, types.InstancePrivateIpAddress{PrivateIpAddress: ip.PrivateIpAddress, Primary: ip.Primary})
	}
	for _, ip := range whole.Ipv6Addresses {
		out.Ipv6Addresses = append(out.Ipv6Addresses, types.InstanceIpv6Address{Ipv6Address: ip.Ipv6Address})
	}
	for _, prefix := range whole.Ipv4Prefixes {
		out.Ipv4Prefixes = append(out.Ipv4Prefixes, types.InstanceIpv4Prefix{Ipv4Prefix: prefix.Ipv4Prefix})
	}
	return out
}
