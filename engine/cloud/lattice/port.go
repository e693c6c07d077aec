// Package lattice is the interface ("port") to VPC Lattice, and to the tagging API and ACM, which go with
// it. The SDK's clients satisfy it as they are, and so does the fake.
package lattice

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/acm"
	tagging "github.com/aws/aws-sdk-go-v2/service/resourcegroupstaggingapi"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"

	"github.com/towtank/towtank/engine/cloud"
)

// The services' names in injected faults, traces and pacing rules.
const (
	API            cloud.API = "lattice"
	TaggingAPI     cloud.API = "tagging"
	CertificateAPI cloud.API = "acm"
)

// Port has one method per request that the controller makes.
type Port interface {
	// Services, with their listeners and rules.
	CreateService(context.Context, *sdk.CreateServiceInput, ...func(*sdk.Options)) (*sdk.CreateServiceOutput, error)
	GetService(context.Context, *sdk.GetServiceInput, ...func(*sdk.Options)) (*sdk.GetServiceOutput, error)
	UpdateService(context.Context, *sdk.UpdateServiceInput, ...func(*sdk.Options)) (*sdk.UpdateServiceOutput, error)
	DeleteService(context.Context, *sdk.DeleteServiceInput, ...func(*sdk.Options)) (*sdk.DeleteServiceOutput, error)
	CreateListener(context.Context, *sdk.CreateListenerInput, ...func(*sdk.Options)) (*sdk.CreateListenerOutput, error)
	GetListener(context.Context, *sdk.GetListenerInput, ...func(*sdk.Options)) (*sdk.GetListenerOutput, error)
	UpdateListener(context.Context, *sdk.UpdateListenerInput, ...func(*sdk.Options)) (*sdk.UpdateListenerOutput, error)
	DeleteListener(context.Context, *sdk.DeleteListenerInput, ...func(*sdk.Options)) (*sdk.DeleteListenerOutput, error)
	CreateRule(context.Context, *sdk.CreateRuleInput, ...func(*sdk.Options)) (*sdk.CreateRuleOutput, error)
	GetRule(context.Context, *sdk.GetRuleInput, ...func(*sdk.Options)) (*sdk.GetRuleOutput, error)
	UpdateRule(context.Context, *sdk.UpdateRuleInput, ...func(*sdk.Options)) (*sdk.UpdateRuleOutput, error)
	DeleteRule(context.Context, *sdk.DeleteRuleInput, ...func(*sdk.Options)) (*sdk.DeleteRuleOutput, error)
	BatchUpdateRule(context.Context, *sdk.BatchUpdateRuleInput, ...func(*sdk.Options)) (*sdk.BatchUpdateRuleOutput, error)
	ListServices(context.Context, *sdk.ListServicesInput, ...func(*sdk.Options)) (*sdk.ListServicesOutput, error)
	ListListeners(context.Context, *sdk.ListListenersInput, ...func(*sdk.Options)) (*sdk.ListListenersOutput, error)
	ListRules(context.Context, *sdk.ListRulesInput, ...func(*sdk.Options)) (*sdk.ListRulesOutput, error)

	// Target groups and their targets.
	CreateTargetGroup(context.Context, *sdk.CreateTargetGroupInput, ...func(*sdk.Options)) (*sdk.CreateTargetGroupOutput, error)
	GetTargetGroup(context.Context, *sdk.GetTargetGroupInput, ...func(*sdk.Options)) (*sdk.GetTargetGroupOutput, error)
	UpdateTargetGroup(context.Context, *sdk.UpdateTargetGroupInput, ...func(*sdk.Options)) (*sdk.UpdateTargetGroupOutput, error)
	DeleteTargetGroup(context.Context, *sdk.DeleteTargetGroupInput, ...func(*sdk.Options)) (*sdk.DeleteTargetGroupOutput, error)
	ListTargetGroups(context.Context, *sdk.ListTargetGroupsInput, ...func(*sdk.Options)) (*sdk.ListTargetGroupsOutput, error)
	RegisterTargets(context.Context, *sdk.RegisterTargetsInput, ...func(*sdk.Options)) (*sdk.RegisterTargetsOutput, error)
	DeregisterTargets(context.Context, *sdk.DeregisterTargetsInput, ...func(*sdk.Options)) (*sdk.DeregisterTargetsOutput, error)
	ListTargets(context.Context, *sdk.ListTargetsInput, ...func(*sdk.Options)) (*sdk.ListTargetsOutput, error)

	// Service networks, and their associations.
	CreateServiceNetwork(context.Context, *sdk.CreateServiceNetworkInput, ...func(*sdk.Options)) (*sdk.CreateServiceNetworkOutput, error)
	ListServiceNetworks(context.Context, *sdk.ListServiceNetworksInput, ...func(*sdk.Options)) (*sdk.ListServiceNetworksOutput, error)
	CreateServiceNetworkVpcAssociation(context.Context, *sdk.CreateServiceNetworkVpcAssociationInput, ...func(*sdk.Options)) (*sdk.CreateServiceNetworkVpcAssociationOutput, error)
	DeleteServiceNetwork(context.Context, *sdk.DeleteServiceNetworkInput, ...func(*sdk.Options)) (*sdk.DeleteServiceNetworkOutput, error)
	GetServiceNetworkVpcAssociation(context.Context, *sdk.GetServiceNetworkVpcAssociationInput, ...func(*sdk.Options)) (*sdk.GetServiceNetworkVpcAssociationOutput, error)
	UpdateServiceNetworkVpcAssociation(context.Context, *sdk.UpdateServiceNetworkVpcAssociationInput, ...func(*sdk.Options)) (*sdk.UpdateServiceNetworkVpcAssociationOutput, error)
	DeleteServiceNetworkVpcAssociation(context.Context, *sdk.DeleteServiceNetworkVpcAssociationInput, ...func(*sdk.Options)) (*sdk.DeleteServiceNetworkVpcAssociationOutput, error)
	ListServiceNetworkVpcAssociations(context.Context, *sdk.ListServiceNetworkVpcAssociationsInput, ...func(*sdk.Options)) (*sdk.ListServiceNetworkVpcAssociationsOutput, error)
	CreateServiceNetworkServiceAssociation(context.Context, *sdk.CreateServiceNetworkServiceAssociationInput, ...func(*sdk.Options)) (*sdk.CreateServiceNetworkServiceAssociationOutput, error)
	DeleteServiceNetworkServiceAssociation(context.Context, *sdk.DeleteServiceNetworkServiceAssociationInput, ...func(*sdk.Options)) (*sdk.DeleteServiceNetworkServiceAssociationOutput, error)
	ListServiceNetworkServiceAssociations(context.Context, *sdk.ListServiceNetworkServiceAssociationsInput, ...func(*sdk.Options)) (*sdk.ListServiceNetworkServiceAssociationsOutput, error)

	// Access logs.
	CreateAccessLogSubscription(context.Context, *sdk.CreateAccessLogSubscriptionInput, ...func(*sdk.Options)) (*sdk.CreateAccessLogSubscriptionOutput, error)
	GetAccessLogSubscription(context.Context, *sdk.GetAccessLogSubscriptionInput, ...func(*sdk.Options)) (*sdk.GetAccessLogSubscriptionOutput, error)
	UpdateAccessLogSubscription(context.Context, *sdk.UpdateAccessLogSubscriptionInput, ...func(*sdk.Options)) (*sdk.UpdateAccessLogSubscriptionOutput, error)
	DeleteAccessLogSubscription(context.Context, *sdk.DeleteAccessLogSubscriptionInput, ...func(*sdk.Options)) (*sdk.DeleteAccessLogSubscriptionOutput, error)
	ListAccessLogSubscriptions(context.Context, *sdk.ListAccessLogSubscriptionsInput, ...func(*sdk.Options)) (*sdk.ListAccessLogSubscriptionsOutput, error)

	// Who may send requests to a service or into a network. A service's auth type is one of its settings.
	GetAuthPolicy(context.Context, *sdk.GetAuthPolicyInput, ...func(*sdk.Options)) (*sdk.GetAuthPolicyOutput, error)
	PutAuthPolicy(context.Context, *sdk.PutAuthPolicyInput, ...func(*sdk.Options)) (*sdk.PutAuthPolicyOutput, error)
	DeleteAuthPolicy(context.Context, *sdk.DeleteAuthPolicyInput, ...func(*sdk.Options)) (*sdk.DeleteAuthPolicyOutput, error)
	GetServiceNetwork(context.Context, *sdk.GetServiceNetworkInput, ...func(*sdk.Options)) (*sdk.GetServiceNetworkOutput, error)
	UpdateServiceNetwork(context.Context, *sdk.UpdateServiceNetworkInput, ...func(*sdk.Options)) (*sdk.UpdateServiceNetworkOutput, error)

	// The tags of one resource.
	ListTagsForResource(context.Context, *sdk.ListTagsForResourceInput, ...func(*sdk.Options)) (*sdk.ListTagsForResourceOutput, error)
	TagResource(context.Context, *sdk.TagResourceInput, ...func(*sdk.Options)) (*sdk.TagResourceOutput, error)
	UntagResource(context.Context, *sdk.UntagResourceInput, ...func(*sdk.Options)) (*sdk.UntagResourceOutput, error)
}

// A TagIndex finds resources by their tags, which Lattice's own lists do not show, and tags several at once.
type TagIndex interface {
	GetResources(context.Context, *tagging.GetResourcesInput, ...func(*tagging.Options)) (*tagging.GetResourcesOutput, error)
	TagResources(context.Context, *tagging.TagResourcesInput, ...func(*tagging.Options)) (*tagging.TagResourcesOutput, error)
	UntagResources(context.Context, *tagging.UntagResourcesInput, ...func(*tagging.Options)) (*tagging.UntagResourcesOutput, error)
}

// Certificates lists the ACM certificates that a custom domain can have.
type Certificates interface {
	ListCertificates(context.Context, *acm.ListCertificatesInput, ...func(*acm.Options)) (*acm.ListCertificatesOutput, error)
}

var (
	_ Port         = (*sdk.Client)(nil)
	_ TagIndex     = (*tagging.Client)(nil)
	_ Certificates = (*acm.Client)(nil)
)
