package ec2

import (
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// DescribeVpcs takes ids and the filters vpc-id, tag-key and tag:KEY.
func (f *Fake) DescribeVpcs(_ context.Context, in *sdk.DescribeVpcsInput, _ ...func(*sdk.Options)) (*sdk.DescribeVpcsOutput, error) {
	return describe(f, query[VPC]{
		action: "DescribeVpcs", from: f.vpcs, notFound: "InvalidVpcID.NotFound",
		fields: map[string]func(VPC) string{"vpc-id": func(v VPC) string { return v.ID }},
		tags:   func(v VPC) map[string]string { return v.Tags },
		ids:    in.VpcIds, filters: in.Filters, maxResults: in.MaxResults, token: in.NextToken, dryRun: in.DryRun,
	}, func(p page[VPC]) *sdk.DescribeVpcsOutput {
		out := &sdk.DescribeVpcsOutput{NextToken: p.next}
		for _, v := range p.items {
			out.Vpcs = append(out.Vpcs, v.render())
		}
		return out
	})
}

func (v VPC) render() types.Vpc {
	out := types.Vpc{VpcId: &v.ID, State: types.VpcStateAvailable, Tags: renderTags(v.Tags)}
	for _, block := range v.Blocks {
		cidr := new(block.String())
		state := &types.VpcCidrBlockState{State: types.VpcCidrBlockStateCodeAssociated}
		if block.Addr().Is6() {
			out.Ipv6CidrBlockAssociationSet = append(out.Ipv6CidrBlockAssociationSet,
				types.VpcIpv6CidrBlockAssociation{Ipv6CidrBlock: cidr, Ipv6CidrBlockState: state})
			continue
		}
		if out.CidrBlock == nil {
			out.CidrBlock = new(*cidr)
		}
		out.CidrBlockAssociationSet = append(out.CidrBlockAssociationSet, types.VpcCidrBlockAssociation{CidrBlock: cidr, CidrBlockState: state})
	}
	return out
}

// DescribeSubnets takes ids and the filters subnet-id, vpc-id and availability-zone.
func (f *Fake) DescribeSubnets(_ context.Context, in *sdk.DescribeSubnetsInput, _ ...func(*sdk.Options)) (*sdk.DescribeSubnetsOutput, error) {
	return describe(f, query[Subnet]{
		action: "DescribeSubnets", from: f.subnets, notFound: "InvalidSubnetID.NotFound",
		fields: map[string]func(Subnet) string{
			"subnet-id":         func(s Subnet) string { return s.ID },
			"vpc-id":            func(s Subnet) string { return s.VPC },
			"availability-zone": func(s Subnet) string { return s.Zone },
		},
		ids: in.SubnetIds, filters: in.Filters, maxResults: in.MaxResults, token: in.NextToken, dryRun: in.DryRun,
	}, func(p page[Subnet]) *sdk.DescribeSubnetsOutput {
		out := &sdk.DescribeSubnetsOutput{NextToken: p.next}
		for _, s := range p.items {
			out.Subnets = append(out.Subnets, f.renderSubnet(s))
		}
		return out
	})
}

func (f *Fake) renderSubnet(s Subnet) types.Subnet {
	out := types.Subnet{SubnetId: &s.ID, VpcId: &s.VPC, AvailabilityZone: &s.Zone, CidrBlock: new(s.Block.String()), State: types.SubnetStateAvailable}
	p := f.pool(s.ID)
	if p != nil {
		out.AvailableIpAddressCount = new(int32(p.free(f.kernel.Elapsed())))
	}
	if p != nil && p.ipv6.IsValid() {
		out.AssignIpv6AddressOnCreation = new(true)
		out.Ipv6CidrBlockAssociationSet = []types.SubnetIpv6CidrBlockAssociation{{
			Ipv6CidrBlock: new(p.ipv6.String()), Ipv6CidrBlockState: &types.SubnetCidrBlockState{State: types.SubnetCidrBlockStateCodeAssociated},
		}}
	}
	return out
}

// DescribeInstances takes ids and the filters instance-id, vpc-id,
// availability-zone and instance-state-name. See also [Fake.SetDisrupted].
func (f *Fake) DescribeInstances(_ context.Context, in *sdk.DescribeInstancesInput, _ ...func(*sdk.Options)) (*sdk.DescribeInstancesOutput, error) {
	return describe(f, query[Instance]{
		action: "DescribeInstances", from: f.instances, notFound: "InvalidInstanceID.NotFound",
		fields: map[string]func(Instance) string{
			"instance-id":         func(i Instance) string { return i.ID },
			"vpc-id":              func(i Instance) string { return i.VPC },
			"availability-zone":   func(i Instance) string { return i.Zone },
			"instance-state-name": func(i Instance) string { return string(i.State) },
		},
		managed: func(i Instance) bool { return i.Managed }, includeManaged: in.IncludeManagedResources,
		refusal: func() error { return f.zoneRefusal(in.InstanceIds) },
		ids:     in.InstanceIds, filters: in.Filters, maxResults: in.MaxResults, token: in.NextToken, dryRun: in.DryRun,
	}, func(p page[Instance]) *sdk.DescribeInstancesOutput {
		out := &sdk.DescribeInstancesOutput{NextToken: p.next}
		for _, i := range p.items {
			shown := i.render()
			for _, attached := range f.interfaces.attachedTo(p.laggingAt, i.ID) {
				shown.NetworkInterfaces = append(shown.NetworkInterfaces, f.renderAttached(p.at, attached))
			}
			out.Reservations = append(out.Reservations, types.Reservation{Instances: []types.Instance{shown}})
		}
		return out
	})
}

func (i Instance) render() types.Instance {
	out := types.Instance{
		InstanceId: &i.ID, InstanceType: i.Type,
		State: &types.InstanceState{Name: i.State}, Placement: &types.Placement{AvailabilityZone: &i.Zone},
	}
	if len(i.Addresses) > 0 {
		out.VpcId, out.SubnetId = &i.VPC, &i.Subnet
		out.PrivateIpAddress = new(i.Addresses[0].String())
	}
	if len(i.Addresses) > 1 {
		out.Ipv6Address = new(i.Addresses[1].String())
	}
	return out
}
