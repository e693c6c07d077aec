package wire_test

import (
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	. "github.com/onsi/gomega"
)

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

func (b backend) instances(in *sdk.DescribeInstancesInput) (all []types.Instance) {
	for _, r := range must(b.ec2.DescribeInstances(ctx, in)).Reservations {
		all = append(all, r.Instances...)
	}
	return all
}

func ec2Contract() []clause {
	return []clause{
		{"a VPC shows its associated blocks of both families", func(b backend) {
			associated := BeEquivalentTo("associated")
			Expect(must(b.ec2.DescribeVpcs(ctx, &sdk.DescribeVpcsInput{VpcIds: []string{b.vpc}})).Vpcs).To(ConsistOf(And(
				pointTo("VpcId", b.vpc), pointTo("CidrBlock", vpcBlock), HaveField("State", types.VpcStateAvailable),
				HaveField("CidrBlockAssociationSet", ConsistOf(And(pointTo("CidrBlock", vpcBlock), HaveField("CidrBlockState.State", associated)))),
				HaveField("Ipv6CidrBlockAssociationSet", ConsistOf(And(
					HaveField("Ipv6CidrBlock", HaveValue(HaveSuffix("/56"))), HaveField("Ipv6CidrBlockState.State", associated)))))))
		}},
		{"a VPC is found by a tag, with any of a filter's values", func(b backend) {
			tagged := func(values ...string) []types.Vpc {
				return must(b.ec2.DescribeVpcs(ctx, &sdk.DescribeVpcsInput{Filters: []types.Filter{filter("tag:cluster", values...)}})).Vpcs
			}
			Expect(tagged("other", "contract")).To(ConsistOf(And(pointTo("VpcId", b.vpc), HaveField("Tags", ConsistOf(pointTo("Value", "contract"))))))
			Expect(tagged("other")).To(BeEmpty())
		}},
		{"one unknown id fails a request, with its type's code", func(b backend) {
			Expect(b.ec2.DescribeVpcs(ctx, &sdk.DescribeVpcsInput{VpcIds: []string{b.vpc, "vpc-00000000"}})).Error().To(failWith("InvalidVpcID.NotFound"))
			Expect(b.ec2.DescribeSubnets(ctx, &sdk.DescribeSubnetsInput{SubnetIds: []string{"subnet-00000000"}})).Error().To(failWith("InvalidSubnetID.NotFound"))
			Expect(b.ec2.DescribeInstances(ctx, &sdk.DescribeInstancesInput{InstanceIds: []string{b.running, "i-00000000"}})).Error().To(failWith("InvalidInstanceID.NotFound"))
		}},
		{"subnets show their VPC, zone and block", func(b backend) {
			Expect(must(b.ec2.DescribeSubnets(ctx, &sdk.DescribeSubnetsInput{Filters: []types.Filter{filter("vpc-id", b.vpc)}})).Subnets).To(And(
				HaveLen(subnetCount), HaveEach(And(pointTo("VpcId", b.vpc), pointTo("AvailabilityZone", zone))), ContainElement(pointTo("CidrBlock", subnetBlock(1)))))
		}},
		{"subnets come in pages", func(b backend) {
			in := &sdk.DescribeSubnetsInput{Filters: []types.Filter{filter("vpc-id", b.vpc)}, MaxResults: new(int32(subnetCount - 1))}
			first := must(b.ec2.DescribeSubnets(ctx, in))
			Expect(first.Subnets).To(HaveLen(subnetCount - 1))
			in.NextToken = first.NextToken
			Expect(b.ec2.DescribeSubnets(ctx, in)).To(And(HaveField("Subnets", HaveLen(1)), HaveField("NextToken", BeNil())))
		}},
		{"an instance shows its state, place and address", func(b backend) {
			Expect(b.instances(&sdk.DescribeInstancesInput{InstanceIds: []string{b.running}})).To(ConsistOf(And(
				pointTo("InstanceId", b.running), pointTo("VpcId", b.vpc), pointTo("Placement.AvailabilityZone", zone),
				HaveField("State.Name", types.InstanceStateNameRunning), HaveField("InstanceType", types.InstanceTypeM5Large),
				HaveField("PrivateIpAddress", HaveValue(HavePrefix("10.0.0."))))))
		}},
		{"an instance must pass every filter", func(b backend) {
			in := &sdk.DescribeInstancesInput{Filters: []types.Filter{filter("vpc-id", b.vpc), filter("instance-state-name", "stopped")}}
			Expect(b.instances(in)).To(ConsistOf(pointTo("InstanceId", b.stopped)))
		}},
		{"instance ids cannot be paged", func(b backend) {
			in := &sdk.DescribeInstancesInput{InstanceIds: []string{b.running}, MaxResults: new(int32(5))}
			Expect(b.ec2.DescribeInstances(ctx, in)).Error().To(failWith("InvalidParameterCombination"))
		}},
		{"a dry run is DryRunOperation", func(b backend) {
			Expect(b.ec2.DescribeVpcs(ctx, &sdk.DescribeVpcsInput{DryRun: new(true)})).Error().To(failWith("DryRunOperation"))
		}},
	}
}
