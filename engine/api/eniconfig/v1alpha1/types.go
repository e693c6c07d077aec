// Package v1alpha1 holds the ENIConfig resource of crd.k8s.amazonaws.com, field
// for field as clusters already store it.
//
// +kubebuilder:object:generate=true
// +groupName=crd.k8s.amazonaws.com
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The package's API group and version.
const (
	Group   = "crd.k8s.amazonaws.com"
	Version = "v1alpha1"
)

// ENIConfig says where the new interfaces of the nodes that name it go.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
type ENIConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ENIConfigSpec   `json:"spec,omitempty"`
	Status ENIConfigStatus `json:"status,omitempty,omitzero"`
}

// ENIConfigSpec is a subnet and security groups.
type ENIConfigSpec struct {
	Subnet string `json:"subnet"`
	// SecurityGroups are by default those of the node's primary interface.
	SecurityGroups []string `json:"securityGroups,omitempty"`
}

// ENIConfigStatus has no fields.
type ENIConfigStatus struct{}

// ENIConfigList is a list of ENIConfigs.
//
// +kubebuilder:object:root=true
type ENIConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ENIConfig `json:"items"`
}
