package wire

import (
	acmschemas "github.com/aws/aws-sdk-go-v2/service/acm/schemas"
	tagschemas "github.com/aws/aws-sdk-go-v2/service/resourcegroupstaggingapi/schemas"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/schemas"
)

// smithyServices lists the services whose SDKs ship schemas.
func (fakes Fakes) smithyServices() []smithyService {
	f := fakes.Lattice
	if f == nil {
		return nil
	}
	return []smithyService{
		{name: "lattice", signingName: "vpc-lattice", schema: schemas.MercuryControlPlane, rest: true, operations: []smithyOperation{
			{schemas.CreateService, op(f.CreateService)}, {schemas.GetService, op(f.GetService)},
			{schemas.UpdateService, op(f.UpdateService)}, {schemas.DeleteService, op(f.DeleteService)},
			{schemas.GetAuthPolicy, op(f.GetAuthPolicy)}, {schemas.PutAuthPolicy, op(f.PutAuthPolicy)}, {schemas.DeleteAuthPolicy, op(f.DeleteAuthPolicy)},
			{schemas.GetServiceNetwork, op(f.GetServiceNetwork)}, {schemas.UpdateServiceNetwork, op(f.UpdateServiceNetwork)},
			{schemas.CreateListener, op(f.CreateListener)}, {schemas.GetListener, op(f.GetListener)},
			{schemas.UpdateListener, op(f.UpdateListener)}, {schemas.DeleteListener, op(f.DeleteListener)},
			{schemas.CreateRule, op(f.CreateRule)}, {schemas.GetRule, op(f.GetRule)},
			{schemas.UpdateRule, op(f.UpdateRule)}, {schemas.DeleteRule, op(f.DeleteRule)},
			{schemas.BatchUpdateRule, op(f.BatchUpdateRule)}, {schemas.ListServices, op(f.ListServices)},
			{schemas.ListListeners, op(f.ListListeners)}, {schemas.ListRules, op(f.ListRules)},
			{schemas.CreateTargetGroup, op(f.CreateTargetGroup)}, {schemas.GetTargetGroup, op(f.GetTargetGroup)},
			{schemas.UpdateTargetGroup, op(f.UpdateTargetGroup)}, {schemas.DeleteTargetGroup, op(f.DeleteTargetGroup)},
			{schemas.ListTargetGroups, op(f.ListTargetGroups)}, {schemas.RegisterTargets, op(f.RegisterTargets)},
			{schemas.DeregisterTargets, op(f.DeregisterTargets)}, {schemas.ListTargets, op(f.ListTargets)},
			{schemas.CreateServiceNetwork, op(f.CreateServiceNetwork)}, {schemas.ListServiceNetworks, op(f.ListServiceNetworks)},
			{schemas.CreateServiceNetworkVpcAssociation, op(f.CreateServiceNetworkVpcAssociation)}, {schemas.ListServiceNetworkVpcAssociations, op(f.ListServiceNetworkVpcAssociations)},
			{schemas.DeleteServiceNetwork, op(f.DeleteServiceNetwork)}, {schemas.GetServiceNetworkVpcAssociation, op(f.GetServiceNetworkVpcAssociation)},
			{schemas.UpdateServiceNetworkVpcAssociation, op(f.UpdateServiceNetworkVpcAssociation)}, {schemas.DeleteServiceNetworkVpcAssociation, op(f.DeleteServiceNetworkVpcAssociation)},
			{schemas.CreateAccessLogSubscription, op(f.CreateAccessLogSubscription)}, {schemas.GetAccessLogSubscription, op(f.GetAccessLogSubscription)},
			{schemas.UpdateAccessLogSubscription, op(f.UpdateAccessLogSubscription)}, {schemas.DeleteAccessLogSubscription, op(f.DeleteAccessLogSubscription)},
			{schemas.ListAccessLogSubscriptions, op(f.ListAccessLogSubscriptions)},
			{schemas.CreateServiceNetworkServiceAssociation, op(f.CreateServiceNetworkServiceAssociation)}, {schemas.DeleteServiceNetworkServiceAssociation, op(f.DeleteServiceNetworkServiceAssociation)},
			{schemas.ListServiceNetworkServiceAssociations, op(f.ListServiceNetworkServiceAssociations)}, {schemas.ListTagsForResource, op(f.ListTagsForResource)},
			{schemas.TagResource, op(f.TagResource)}, {schemas.UntagResource, op(f.UntagResource)},
		}},
		{name: "tagging", signingName: "tagging", schema: tagschemas.ResourceGroupsTaggingAPI_20170126, operations: []smithyOperation{
			{tagschemas.GetResources, op(f.GetResources)}, {tagschemas.TagResources, op(f.TagResources)}, {tagschemas.UntagResources, op(f.UntagResources)},
		}},
		{name: "acm", signingName: "acm", schema: acmschemas.CertificateManager, operations: []smithyOperation{{acmschemas.ListCertificates, op(f.ListCertificates)}}},
	}
}
