package ec2

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/towtank/towtank/fakes/internal/awsfake"
	"github.com/towtank/towtank/fakes/sim"
)

// A query is a Describe request, whatever it describes.
type query[T any] struct {
	action   string
	from     store[T]
	notFound string // The code for an unknown id.
	fields   map[string]func(T) string
	tags     func(T) map[string]string

	ids        []string
	filters    []types.Filter
	maxResults *int32
	token      *string
	dryRun     *bool
}

func describe[T, Out any](f *Fake, q query[T], render func(found []T, next *string) *Out) (*Out, error) {
	op := sim.Op{API: api, Name: q.action, Subject: strings.Join(q.ids, ",")}
	return sim.Call(f.kernel, op, func() (*Out, error) {
		if !f.admit(q.action, len(q.ids) == 0 && len(q.filters) == 0 && q.maxResults == nil) {
			return nil, awsfake.Error(api.ThrottleCode, "Request limit exceeded.")
		}
		if aws.ToBool(q.dryRun) {
			return nil, awsfake.Error("DryRunOperation", "Request would have succeeded, but DryRun flag is set.")
		}
		found, err := q.find(f)
		if err != nil {
			return nil, err
		}
		size := len(found)
		if q.maxResults != nil {
			if size = int(*q.maxResults); size < 5 || size > 1000 {
				return nil, awsfake.Error("InvalidParameterValue", "MaxResults must be from 5 to 1000")
			}
			if len(q.ids) > 0 {
				return nil, awsfake.Error("InvalidParameterCombination", "ids cannot be used with MaxResults")
			}
		}
		page, next, ok := awsfake.Page(found, q.token, size)
		if !ok {
			return nil, awsfake.Error("InvalidPaginationToken", "The token is not valid")
		}
		return render(page, next), nil
	})
}

func (f *Fake) admit(action string, unbounded bool) bool {
	limit := f.describeLimit
	if unbounded {
		action += " of everything"
		limit = sim.RateLimit{Burst: max(limit.Burst/2, 1), PerSecond: limit.PerSecond / 2}
	}
	if f.buckets[action] == nil {
		f.buckets[action] = awsfake.NewBucket(limit)
	}
	return awsfake.Take(f.kernel.Now(), f.buckets[action])
}

func (q query[T]) find(f *Fake) ([]T, error) {
	at := f.kernel.ReadTime(api)
	var found []T
	if len(q.ids) == 0 {
		found = q.from.all(at)
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(q.ids))) {
		value, exists := q.from[id].At(at)
		if !exists {
			return nil, awsfake.Error(q.notFound, fmt.Sprintf("The ID '%s' does not exist", id))
		}
		found = append(found, value)
	}
	for _, filter := range q.filters {
		passes, err := q.test(filter)
		if err != nil {
			return nil, err
		}
		found = slices.DeleteFunc(found, func(value T) bool { return !passes(value) })
	}
	return found, nil
}

func (q query[T]) test(filter types.Filter) (func(T) bool, error) {
	name := aws.ToString(filter.Name)
	key, byTag := strings.CutPrefix(name, "tag:")
	switch field := q.fields[name]; {
	case slices.ContainsFunc(filter.Values, func(v string) bool { return strings.ContainsAny(v, "*?") }):
		return nil, awsfake.NotModelled("wildcards in filters")
	case field != nil:
		return func(value T) bool { return slices.Contains(filter.Values, field(value)) }, nil
	case byTag && q.tags != nil:
		return func(value T) bool {
			tag, tagged := q.tags(value)[key]
			return tagged && slices.Contains(filter.Values, tag)
		}, nil
	default:
		return nil, awsfake.NotModelled("the filter " + name + " of " + q.action)
	}
}

// DescribeVpcs takes ids and the filters vpc-id and tag:KEY.
func (f *Fake) DescribeVpcs(_ context.Context, in *sdk.DescribeVpcsInput, _ ...func(*sdk.Options)) (*sdk.DescribeVpcsOutput, error) {
	return describe(f, query[VPC]{
		action: "DescribeVpcs", from: f.vpcs, notFound: "InvalidVpcID.NotFound",
		fields: map[string]func(VPC) string{"vpc-id": func(v VPC) string { return v.ID }},
		tags:   func(v VPC) map[string]string { return v.Tags },
		ids:    in.VpcIds, filters: in.Filters, maxResults: in.MaxResults, token: in.NextToken, dryRun: in.DryRun,
	}, func(found []VPC, next *string) *sdk.DescribeVpcsOutput {
		out := &sdk.DescribeVpcsOutput{NextToken: next}
		for _, v := range found {
			out.Vpcs = append(out.Vpcs, v.render())
		}
		return out
	})
}

func (v VPC) render() types.Vpc {
	out := types.Vpc{VpcId: &v.ID, State: types.VpcStateAvailable}
	for _, key := range slices.Sorted(maps.Keys(v.Tags)) {
		out.Tags = append(out.Tags, types.Tag{Key: &key, Value: new(v.Tags[key])})
	}
	for _, block := range v.Blocks {
		cidr, state := new(block.String()), &types.VpcCidrBlockState{State: types.VpcCidrBlockStateCodeAssociated}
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
	}, func(found []Subnet, next *string) *sdk.DescribeSubnetsOutput {
		out := &sdk.DescribeSubnetsOutput{NextToken: next}
		for _, s := range found {
			out.Subnets = append(out.Subnets, types.Subnet{
				SubnetId: &s.ID, VpcId: &s.VPC, AvailabilityZone: &s.Zone, CidrBlock: new(s.Block.String()), State: types.SubnetStateAvailable,
			})
		}
		return out
	})
}

// DescribeInstances takes ids and the filters instance-id, vpc-id,
// availability-zone and instance-state-name.
func (f *Fake) DescribeInstances(_ context.Context, in *sdk.DescribeInstancesInput, _ ...func(*sdk.Options)) (*sdk.DescribeInstancesOutput, error) {
	return describe(f, query[Instance]{
		action: "DescribeInstances", from: f.instances, notFound: "InvalidInstanceID.NotFound",
		fields: map[string]func(Instance) string{
			"instance-id":         func(i Instance) string { return i.ID },
			"vpc-id":              func(i Instance) string { return i.VPC },
			"availability-zone":   func(i Instance) string { return i.Zone },
			"instance-state-name": func(i Instance) string { return string(i.State) },
		},
		ids: in.InstanceIds, filters: in.Filters, maxResults: in.MaxResults, token: in.NextToken, dryRun: in.DryRun,
	}, func(found []Instance, next *string) *sdk.DescribeInstancesOutput {
		out := &sdk.DescribeInstancesOutput{NextToken: next}
		for _, i := range found {
			out.Reservations = append(out.Reservations, types.Reservation{Instances: []types.Instance{i.render()}})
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
		out.VpcId, out.SubnetId, out.PrivateIpAddress = &i.VPC, &i.Subnet, new(i.Addresses[0].String())
	}
	if len(i.Addresses) > 1 {
		out.Ipv6Address = new(i.Addresses[1].String())
	}
	return out
}
