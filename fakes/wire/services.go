package wire

import (
	"maps"
	"slices"
	"strings"
)

// Operations lists what is served, as a fault names it: API:Operation.
func (fakes Fakes) Operations() []string {
	var all []string
	for _, s := range fakes.services() {
		for _, action := range slices.Sorted(maps.Keys(s.operations)) {
			all = append(all, strings.ToLower(s.name)+":"+action)
		}
	}
	for _, s := range fakes.smithyServices() {
		for _, action := range s.actions() {
			all = append(all, s.name+":"+action)
		}
	}
	for _, route := range fakes.computeRoutes() {
		all = append(all, "compute:"+route.name)
	}
	return all
}

func (fakes Fakes) services() []queryService {
	var all []queryService
	if f := fakes.ELBv2; f != nil {
		all = append(all, queryService{
			name: "ELBv2", signingName: "elasticloadbalancing", version: "2015-12-01", dialect: awsQuery{},
			namespace: "http://elasticloadbalancing.amazonaws.com/doc/2015-12-01/",
			operations: byAction(
				signed(f.CreateTargetGroup), signed(f.ModifyTargetGroup), signed(f.DeleteTargetGroup), signed(f.DescribeTargetGroups),
				signed(f.ModifyTargetGroupAttributes), signed(f.DescribeTargetGroupAttributes), signed(f.DescribeTags),
				signed(f.RegisterTargets), signed(f.DeregisterTargets), signed(f.DescribeTargetHealth),
			),
		})
	}
	if f := fakes.EC2; f != nil {
		all = append(all, queryService{
			name: "EC2", signingName: "ec2", version: "2016-11-15", dialect: ec2Query{},
			namespace: "http://ec2.amazonaws.com/doc/2016-11-15/",
			operations: byAction(
				op(f.DescribeVpcs), op(f.DescribeSubnets), op(f.DescribeInstances), op(f.DescribeInstanceTypes), op(f.DescribeNetworkInterfaces),
				op(f.CreateNetworkInterface), op(f.CreateNetworkInterfacePermission), op(f.ModifyNetworkInterfaceAttribute), op(f.DeleteNetworkInterface),
				op(f.AttachNetworkInterface), op(f.DetachNetworkInterface), op(f.AssociateTrunkInterface), op(f.DisassociateTrunkInterface),
				op(f.AssignPrivateIpAddresses), op(f.UnassignPrivateIpAddresses),
				op(f.DescribeSecurityGroups), op(f.AuthorizeSecurityGroupIngress), op(f.RevokeSecurityGroupIngress), op(f.UpdateSecurityGroupRuleDescriptionsIngress),
			),
		})
	}
	if f := fakes.STS; f != nil {
		all = append(all, queryService{
			name: "STS", signingName: "sts", version: "2011-06-15", dialect: awsQuery{},
			namespace:  "https://sts.amazonaws.com/doc/2011-06-15/",
			operations: byAction(op(f.GetCallerIdentity), op(f.AssumeRole), op(f.AssumeRoleWithWebIdentity)),
		})
	}
	return all
}
