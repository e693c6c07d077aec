// Package v1alpha1 holds the older version of the TargetGroupBinding resource,
// which clusters serve but do not store. No controller reads it.
//
// An API server converts it by dropping the fields that it lacks. So an edit made
// in this version also drops those fields from the stored binding.
//
// +kubebuilder:object:generate=true
// +groupName=elbv2.k8s.aws
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

// Version is this one's name, in [v1beta1.Group].
const Version = "v1alpha1"

// AddToScheme registers the package's kinds.
func AddToScheme(s *runtime.Scheme) error {
	version := schema.GroupVersion{Group: v1beta1.Group, Version: Version}
	s.AddKnownTypes(version, &TargetGroupBinding{}, &TargetGroupBindingList{})
	metav1.AddToGroupVersion(s, version)
	return nil
}
