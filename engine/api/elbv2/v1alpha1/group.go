// Package v1alpha1 holds the older version of the TargetGroupBinding resource,
// which clusters serve but do not store. No controller reads it.
//
// An API server converts it by dropping the fields that it lacks. So an edit made
// in this version also drops those fields from the stored binding.
//
// +kubebuilder:object:generate=true
// +groupName=elbv2.k8s.aws
package v1alpha1

// Version is this one's name, in [v1beta1.Group].
const Version = "v1alpha1"
