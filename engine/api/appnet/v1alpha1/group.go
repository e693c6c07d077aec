// Package v1alpha1 holds the resources of application-networking.k8s.aws that the lattice
// controller serves, field for field as clusters already store them.
//
// +kubebuilder:object:generate=true
// +groupName=application-networking.k8s.aws
package v1alpha1

// Version is the package's API version.
const Version = "v1alpha1"
