// Package v1alpha1 holds the CNINode resource of vpcresources.k8s.aws, field for
// field as clusters already store it.
//
// +kubebuilder:object:generate=true
// +groupName=vpcresources.k8s.aws
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Version is the package's API version.
const Version = "v1alpha1"

// CNINode is where the CNI of the Node of the same name says what it needs.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=cnd
// +kubebuilder:printcolumn:name="Features",type=string,JSONPath=".spec.features"
type CNINode struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   CNINodeSpec   `json:"spec,omitempty"`
	Status CNINodeStatus `json:"status,omitempty,omitzero"`
}

// CNINodeSpec is what a node needs.
type CNINodeSpec struct {
	// Features are set by the CNI.
	Features []Feature `json:"features,omitempty"`
	// Tags are what the CNI puts on its interfaces.
	Tags map[string]string `json:"tags,omitempty"`
}

// CNINodeStatus has no fields.
type CNINodeStatus struct{}

// A FeatureName is something that a CNI can ask for.
type FeatureName string

// The features.
const (
	// SecurityGroupsForPods asks for a trunk.
	SecurityGroupsForPods FeatureName = "SecurityGroupsForPods"
	// CustomNetworking has the name of an ENIConfig as its value.
	CustomNetworking FeatureName = "CustomNetworking"
)

// A Feature is one thing that a CNI asks for.
type Feature struct {
	Name  FeatureName `json:"name,omitempty"`
	Value string      `json:"value,omitempty"`
}

// Feature returns the value of a feature, and whether it is listed.
func (s CNINodeSpec) Feature(name FeatureName) (value string, listed bool) {
	for _, f := range s.Features {
		if f.Name == name {
			return f.Value, true
		}
	}
	return "", false
}

// CNINodeList is a list of CNINodes.
//
// +kubebuilder:object:root=true
type CNINodeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []CNINode `json:"items"`
}
