package lattice

import (
	"reflect"

	"github.com/towtank/towtank/engine/cloud"
)

// The operations of [Port], [TagIndex] and [Certificates].
const (
	CreateService                          cloud.Operation = "lattice:CreateService"
	GetService                             cloud.Operation = "lattice:GetService"
	UpdateService                          cloud.Operation = "lattice:UpdateService"
	DeleteService                          cloud.Operation = "lattice:DeleteService"
	CreateListener                         cloud.Operation = "lattice:CreateListener"
	GetListener                            cloud.Operation = "lattice:GetListener"
	UpdateListener                         cloud.Operation = "lattice:UpdateListener"
	DeleteListener                         cloud.Operation = "lattice:DeleteListener"
	CreateRule                             cloud.Operation = "lattice:CreateRule"
	GetRule                                cloud.Operation = "lattice:GetRule"
	UpdateRule                             cloud.Operation = "lattice:UpdateRule"
	DeleteRule                             cloud.Operation = "lattice:DeleteRule"
	BatchUpdateRule                        cloud.Operation = "lattice:BatchUpdateRule"
	ListServices                           cloud.Operation = "lattice:ListServices"
	ListListeners                          cloud.Operation = "lattice:ListListeners"
	ListRules                              cloud.Operation = "lattice:ListRules"
	CreateTargetGroup                      cloud.Operation = "lattice:CreateTargetGroup"
	GetTargetGroup                         cloud.Operation = "lattice:GetTargetGroup"
	UpdateTargetGroup                      cloud.Operation = "lattice:UpdateTargetGroup"
	DeleteTargetGroup                      cloud.Operation = "lattice:DeleteTargetGroup"
	ListTargetGroups                       cloud.Operation = "lattice:ListTargetGroups"
	RegisterTargets                        cloud.Operation = "lattice:RegisterTargets"
	DeregisterTargets                      cloud.Operation = "lattice:DeregisterTargets"
	ListTargets                            cloud.Operation = "lattice:ListTargets"
	CreateServiceNetwork                   cloud.Operation = "lattice:CreateServiceNetwork"
	ListServiceNetworks                    cloud.Operation = "lattice:ListServiceNetworks"
	CreateServiceNetworkVPCAssociation     cloud.Operation = "lattice:CreateServiceNetworkVpcAssociation"
	ListServiceNetworkVPCAssociations      cloud.Operation = "lattice:ListServiceNetworkVpcAssociations"
	CreateServiceNetworkServiceAssociation cloud.Operation = "lattice:CreateServiceNetworkServiceAssociation"
	DeleteServiceNetworkServiceAssociation cloud.Operation = "lattice:DeleteServiceNetworkServiceAssociation"
	ListServiceNetworkServiceAssociations  cloud.Operation = "lattice:ListServiceNetworkServiceAssociations"
	ListTagsForResource                    cloud.Operation = "lattice:ListTagsForResource"
	TagResource                            cloud.Operation = "lattice:TagResource"
	UntagResource                          cloud.Operation = "lattice:UntagResource"

	DeleteServiceNetwork               cloud.Operation = "lattice:DeleteServiceNetwork"
	GetServiceNetworkVPCAssociation    cloud.Operation = "lattice:GetServiceNetworkVpcAssociation"
	UpdateServiceNetworkVPCAssociation cloud.Operation = "lattice:UpdateServiceNetworkVpcAssociation"
	DeleteServiceNetworkVPCAssociation cloud.Operation = "lattice:DeleteServiceNetworkVpcAssociation"
	CreateAccessLogSubscription        cloud.Operation = "lattice:CreateAccessLogSubscription"
	GetAccessLogSubscription           cloud.Operation = "lattice:GetAccessLogSubscription"
	UpdateAccessLogSubscription        cloud.Operation = "lattice:UpdateAccessLogSubscription"
	DeleteAccessLogSubscription        cloud.Operation = "lattice:DeleteAccessLogSubscription"
	ListAccessLogSubscriptions         cloud.Operation = "lattice:ListAccessLogSubscriptions"
	GetAuthPolicy                      cloud.Operation = "lattice:GetAuthPolicy"
	PutAuthPolicy                      cloud.Operation = "lattice:PutAuthPolicy"
	DeleteAuthPolicy                   cloud.Operation = "lattice:DeleteAuthPolicy"
	GetServiceNetwork                  cloud.Operation = "lattice:GetServiceNetwork"
	UpdateServiceNetwork               cloud.Operation = "lattice:UpdateServiceNetwork"

	GetResources     cloud.Operation = "tagging:GetResources"
	TagResources     cloud.Operation = "tagging:TagResources"
	UntagResources   cloud.Operation = "tagging:UntagResources"
	ListCertificates cloud.Operation = "acm:ListCertificates"
)

// Pacing returns rules that stay within 20 requests a second for each of Lattice's
// operations. That figure is assumed, as AWS publishes none.
func Pacing() []cloud.Rule {
	rules := []cloud.Rule{cloud.MustRule(TaggingAPI, "", 5, 10), cloud.MustRule(CertificateAPI, "", 5, 5)}
	for method := range reflect.TypeFor[Port]().Methods() {
		rules = append(rules, cloud.MustRule(API, "^"+method.Name+"$", 15, 15))
	}
	return rules
}
