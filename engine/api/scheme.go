// Package api gathers the Kubernetes types that towtank's controllers use.
package api

import (
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	elbv2 "github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	eniconfig "github.com/towtank/towtank/engine/api/eniconfig/v1alpha1"
	cninode "github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	policy "github.com/towtank/towtank/engine/api/vpcresources/v1beta1"
)

// NewScheme returns a scheme with the built-in kinds and the custom resources.
func NewScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, elbv2.AddToScheme, eniconfig.AddToScheme, cninode.AddToScheme, policy.AddToScheme)
	utilruntime.Must(kinds.AddToScheme(scheme))
	return scheme
}
