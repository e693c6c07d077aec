// Package api gathers the Kubernetes types that towtank's controllers use.
package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/apis/v1alpha2"
	"sigs.k8s.io/gateway-api/apis/v1alpha3"
	"sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/towtank/towtank/engine/api/appnet"
	lattice "github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	oldelbv2 "github.com/towtank/towtank/engine/api/elbv2/v1alpha1"
	elbv2 "github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	eniconfig "github.com/towtank/towtank/engine/api/eniconfig/v1alpha1"
	externaldns "github.com/towtank/towtank/engine/api/externaldns/v1alpha1"
	"github.com/towtank/towtank/engine/api/vpcresources"
	cninode "github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	policy "github.com/towtank/towtank/engine/api/vpcresources/v1beta1"
)

// NewScheme returns a scheme with the built-in kinds and the custom resources.
func NewScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	add := func(group, version string, kinds ...runtime.Object) {
		groupVersion := schema.GroupVersion{Group: group, Version: version}
		scheme.AddKnownTypes(groupVersion, kinds...)
		metav1.AddToGroupVersion(scheme, groupVersion)
	}
	add(elbv2.Group, elbv2.Version, &elbv2.TargetGroupBinding{}, &elbv2.TargetGroupBindingList{})
	add(elbv2.Group, oldelbv2.Version, &oldelbv2.TargetGroupBinding{}, &oldelbv2.TargetGroupBindingList{})
	add(eniconfig.Group, eniconfig.Version, &eniconfig.ENIConfig{}, &eniconfig.ENIConfigList{})
	add(vpcresources.Group, cninode.Version, &cninode.CNINode{}, &cninode.CNINodeList{})
	add(vpcresources.Group, policy.Version, &policy.SecurityGroupPolicy{}, &policy.SecurityGroupPolicyList{})
	add(appnet.Group, lattice.Version,
		&lattice.ServiceExport{}, &lattice.ServiceExportList{}, &lattice.ServiceImport{}, &lattice.ServiceImportList{},
		&lattice.TargetGroupPolicy{}, &lattice.TargetGroupPolicyList{}, &lattice.IAMAuthPolicy{}, &lattice.IAMAuthPolicyList{},
		&lattice.AccessLogPolicy{}, &lattice.AccessLogPolicyList{}, &lattice.VpcAssociationPolicy{}, &lattice.VpcAssociationPolicyList{},
		&lattice.ServiceNetwork{}, &lattice.ServiceNetworkList{})
	add(externaldns.Group, externaldns.Version, &externaldns.DNSEndpoint{}, &externaldns.DNSEndpointList{})

	// Gateway API's kinds are registered in the version that most clusters serve, and TLSRoute in all.
	add(gateway.GroupName, "v1", &gateway.GatewayClass{}, &gateway.GatewayClassList{}, &gateway.Gateway{}, &gateway.GatewayList{},
		&gateway.HTTPRoute{}, &gateway.HTTPRouteList{}, &gateway.GRPCRoute{}, &gateway.GRPCRouteList{}, &gateway.TLSRoute{}, &gateway.TLSRouteList{})
	add(gateway.GroupName, "v1beta1", &v1beta1.ReferenceGrant{}, &v1beta1.ReferenceGrantList{})
	add(gateway.GroupName, "v1alpha3", &v1alpha3.TLSRoute{}, &v1alpha3.TLSRouteList{})
	add(gateway.GroupName, "v1alpha2", &v1alpha2.TLSRoute{}, &v1alpha2.TLSRouteList{})
	return scheme
}
