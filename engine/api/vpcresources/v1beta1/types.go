// Package v1beta1 holds the SecurityGroupPolicy resource of vpcresources.k8s.aws,
// field for field as clusters already store it.
//
// +kubebuilder:object:generate=true
// +groupName=vpcresources.k8s.aws
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Version is the package's API version.
const Version = "v1beta1"

// SecurityGroupPolicy gives new pods of its namespace an interface of their own,
// with these security groups.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=sgp
// +kubebuilder:printcolumn:name="Security-Group-Ids",type=string,JSONPath=".spec.securityGroups.groupIds"
type SecurityGroupPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SecurityGroupPolicySpec `json:"spec,omitempty"`
}

// SecurityGroupPolicySpec selects the pods that match every selector given. With
// no selector, or no groups, it selects none.
type SecurityGroupPolicySpec struct {
	// PodSelector matches a pod's labels.
	PodSelector *metav1.LabelSelector `json:"podSelector,omitempty"`
	// ServiceAccountSelector matches the labels of a pod's ServiceAccount.
	ServiceAccountSelector *metav1.LabelSelector `json:"serviceAccountSelector,omitempty"`
	SecurityGroups         SecurityGroups        `json:"securityGroups,omitempty"`
}

// SecurityGroups lists security groups.
type SecurityGroups struct {
	// +kubebuilder:validation:MinItems=1
	GroupIDs []string `json:"groupIds,omitempty"`
}

// SecurityGroupPolicyList is a list of SecurityGroupPolicies.
//
// +kubebuilder:object:root=true
type SecurityGroupPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []SecurityGroupPolicy `json:"items"`
}
