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

	appnet "github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	oldelbv2 "github.com/towtank/towtank/engine/api/elbv2/v1alpha1"
	elbv2 "github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	eniconfig "github.com/towtank/towtank/engine/api/eniconfig/v1alpha1"
	externaldns "github.com/towtank/towtank/engine/api/externaldns/v1alpha1"
	cninode "github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	policy "github.com/towtank/towtank/engine/api/vpcresources/v1beta1"
)

// NewScheme returns a scheme with the built-in kinds and the custom resources.
func NewScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, elbv2.AddToScheme, oldelbv2.AddToScheme, eniconfig.AddToScheme, cninode.AddToScheme,
		policy.AddToScheme, appnet.AddToScheme, externaldns.AddToScheme, addGatewayAPI)
	utilruntime.Must(kinds.AddToScheme(scheme))
	return scheme
}

// addGatewayAPI registers each kind in the version that most clusters serve, and TLSRoute in all.
func addGatewayAPI(s *runtime.Scheme) error {
	add := func(version string, kinds ...runtime.Object) {
		groupVersion := schema.GroupVersion{Group: gateway.GroupName, Version: version}
		s.AddKnownTypes(groupVersion, kinds...)
		metav1.AddToGroupVersion(s, groupVersion)
	}
	add("v1", &gateway.GatewayClass{}, &gateway.GatewayClassList{}, &gateway.Gateway{}, &gateway.GatewayList{},
		&gateway.HTTPRoute{}, &gateway.HTTPRouteList{}, &gateway.GRPCRoute{}, &gateway.GRPCRouteList{}, &gateway.TLSRoute{}, &gateway.TLSRouteList{})
	add("v1beta1", &v1beta1.ReferenceGrant{}, &v1beta1.ReferenceGrantList{})
	add("v1alpha3", &v1alpha3.TLSRoute{}, &v1alpha3.TLSRouteList{})
	add("v1alpha2", &v1alpha2.TLSRoute{}, &v1alpha2.TLSRouteList{})
	return nil
}
