// Package ec2 is the interface ("port") to EC2. The SDK's client satisfies it as it is, and
// so does the fake.
package ec2

import (
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/towtank/towtank/engine/cloud"
)

// API is the service's name in injected faults, traces and pacing rules.
const API cloud.API = "ec2"

// VPCs is the part of EC2 that describes networks.
type VPCs interface {
	DescribeVpcs(context.Context, *sdk.DescribeVpcsInput, ...func(*sdk.Options)) (*sdk.DescribeVpcsOutput, error)
}

// Interfaces is the part of EC2 that manages instances' network interfaces.
type Interfaces interface {
	DescribeInstances(context.Context, *sdk.DescribeInstancesInput, ...func(*sdk.Options)) (*sdk.DescribeInstancesOutput, error)
	DescribeInstanceTypes(context.Context, *sdk.DescribeInstanceTypesInput, ...func(*sdk.Options)) (*sdk.DescribeInstanceTypesOutput, error)
	DescribeSubnets(context.Context, *sdk.DescribeSubnetsInput, ...func(*sdk.Options)) (*sdk.DescribeSubnetsOutput, error)
	DescribeNetworkInterfaces(context.Context, *sdk.DescribeNetworkInterfacesInput, ...func(*sdk.Options)) (*sdk.DescribeNetworkInterfacesOutput, error)
	CreateNetworkInterface(context.Context, *sdk.CreateNetworkInterfaceInput, ...func(*sdk.Options)) (*sdk.CreateNetworkInterfaceOutput, error)
	CreateNetworkInterfacePermission(context.Context, *sdk.CreateNetworkInterfacePermissionInput, ...func(*sdk.Options)) (*sdk.CreateNetworkInterfacePermissionOutput, error)
	AttachNetworkInterface(context.Context, *sdk.AttachNetworkInterfaceInput, ...func(*sdk.Options)) (*sdk.AttachNetworkInterfaceOutput, error)
	ModifyNetworkInterfaceAttribute(context.Context, *sdk.ModifyNetworkInterfaceAttributeInput, ...func(*sdk.Options)) (*sdk.ModifyNetworkInterfaceAttributeOutput, error)
	AssociateTrunkInterface(context.Context, *sdk.AssociateTrunkInterfaceInput, ...func(*sdk.Options)) (*sdk.AssociateTrunkInterfaceOutput, error)
	DisassociateTrunkInterface(context.Context, *sdk.DisassociateTrunkInterfaceInput, ...func(*sdk.Options)) (*sdk.DisassociateTrunkInterfaceOutput, error)
	DeleteNetworkInterface(context.Context, *sdk.DeleteNetworkInterfaceInput, ...func(*sdk.Options)) (*sdk.DeleteNetworkInterfaceOutput, error)
	AssignPrivateIpAddresses(context.Context, *sdk.AssignPrivateIpAddressesInput, ...func(*sdk.Options)) (*sdk.AssignPrivateIpAddressesOutput, error)
	UnassignPrivateIpAddresses(context.Context, *sdk.UnassignPrivateIpAddressesInput, ...func(*sdk.Options)) (*sdk.UnassignPrivateIpAddressesOutput, error)
}

// SecurityGroups is the part of EC2 that manages ingress rules.
type SecurityGroups interface {
	DescribeSecurityGroups(context.Context, *sdk.DescribeSecurityGroupsInput, ...func(*sdk.Options)) (*sdk.DescribeSecurityGroupsOutput, error)
	AuthorizeSecurityGroupIngress(context.Context, *sdk.AuthorizeSecurityGroupIngressInput, ...func(*sdk.Options)) (*sdk.AuthorizeSecurityGroupIngressOutput, error)
	RevokeSecurityGroupIngress(context.Context, *sdk.RevokeSecurityGroupIngressInput, ...func(*sdk.Options)) (*sdk.RevokeSecurityGroupIngressOutput, error)
	UpdateSecurityGroupRuleDescriptionsIngress(context.Context, *sdk.UpdateSecurityGroupRuleDescriptionsIngressInput, ...func(*sdk.Options)) (*sdk.UpdateSecurityGroupRuleDescriptionsIngressOutput, error)
}

// Port is all of EC2 that the controllers use.
type Port interface {
	VPCs
	Interfaces
	SecurityGroups
}

var _ Port = (*sdk.Client)(nil)

// The operations of [Port].
const (
	DescribeVpcs                     cloud.Operation = "ec2:DescribeVpcs"
	DescribeInstances                cloud.Operation = "ec2:DescribeInstances"
	DescribeInstanceTypes            cloud.Operation = "ec2:DescribeInstanceTypes"
	DescribeSubnets                  cloud.Operation = "ec2:DescribeSubnets"
	DescribeNetworkInterfaces        cloud.Operation = "ec2:DescribeNetworkInterfaces"
	CreateNetworkInterface           cloud.Operation = "ec2:CreateNetworkInterface"
	CreateNetworkInterfacePermission cloud.Operation = "ec2:CreateNetworkInterfacePermission"
	AttachNetworkInterface           cloud.Operation = "ec2:AttachNetworkInterface"
	ModifyNetworkInterfaceAttribute  cloud.Operation = "ec2:ModifyNetworkInterfaceAttribute"
	AssociateTrunkInterface          cloud.Operation = "ec2:AssociateTrunkInterface"
	DisassociateTrunkInterface       cloud.Operation = "ec2:DisassociateTrunkInterface"
	DeleteNetworkInterface           cloud.Operation = "ec2:DeleteNetworkInterface"
	AssignPrivateIPAddresses         cloud.Operation = "ec2:AssignPrivateIpAddresses"
	UnassignPrivateIPAddresses       cloud.Operation = "ec2:UnassignPrivateIpAddresses"

	DescribeSecurityGroups    cloud.Operation = "ec2:DescribeSecurityGroups"
	AuthorizeIngress          cloud.Operation = "ec2:AuthorizeSecurityGroupIngress"
	RevokeIngress             cloud.Operation = "ec2:RevokeSecurityGroupIngress"
	UpdateIngressDescriptions cloud.Operation = "ec2:UpdateSecurityGroupRuleDescriptionsIngress"
)

// Pacing returns rules that stay within the documented token buckets, of which
// each action has its own.
func Pacing() []cloud.Rule {
	var rules []cloud.Rule
	each := func(perSecond float64, burst int, operations ...cloud.Operation) {
		for _, op := range operations {
			_, method := op.Split()
			rules = append(rules, cloud.MustRule(API, "^"+method+"$", perSecond, burst))
		}
	}
	each(20, 90, DescribeVpcs, DescribeInstances, DescribeInstanceTypes, DescribeSubnets, DescribeNetworkInterfaces, DescribeSecurityGroups)
	each(5, 90, CreateNetworkInterface, ModifyNetworkInterfaceAttribute, DeleteNetworkInterface, AssignPrivateIPAddresses, UnassignPrivateIPAddresses)
	each(5, 45, CreateNetworkInterfacePermission, AttachNetworkInterface, AssociateTrunkInterface, DisassociateTrunkInterface)
	each(5, 45, AuthorizeIngress, RevokeIngress, UpdateIngressDescriptions)
	return rules
}
