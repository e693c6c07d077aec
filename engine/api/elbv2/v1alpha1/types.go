package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

// TargetGroupBinding keeps the members of an ELBv2 target group equal to the
// endpoints of a Service. Prefer v1beta1, which has more fields.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="SERVICE-NAME",type=string,JSONPath=".spec.serviceRef.name"
// +kubebuilder:printcolumn:name="SERVICE-PORT",type=string,JSONPath=".spec.serviceRef.port"
// +kubebuilder:printcolumn:name="TARGET-TYPE",type=string,JSONPath=".spec.targetType"
// +kubebuilder:printcolumn:name="ARN",type=string,JSONPath=".spec.targetGroupARN",priority=1
// +kubebuilder:printcolumn:name="NAME",type=string,JSONPath=".spec.targetGroupName",priority=2
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type TargetGroupBinding struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   TargetGroupBindingSpec   `json:"spec,omitempty"`
	Status TargetGroupBindingStatus `json:"status,omitempty"`
}

// TargetGroupBindingList is a list of bindings.
//
// +kubebuilder:object:root=true
type TargetGroupBindingList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []TargetGroupBinding `json:"items"`
}

// TargetGroupBindingSpec names the group and the Service.
type TargetGroupBindingSpec struct {
	// The group to fill. Either this or targetGroupName is needed. Immutable.
	TargetGroupARN string `json:"targetGroupARN,omitempty"`
	// The group's name, looked up on creation if there is no ARN.
	TargetGroupName string `json:"targetGroupName,omitempty"`
	// Whether several bindings, in this cluster or others, share the group.
	MultiClusterTargetGroup bool `json:"multiClusterTargetGroup,omitempty"`
	// Whether pods or nodes are registered. Defaults to the group's. Immutable.
	TargetType *v1beta1.TargetType `json:"targetType,omitempty"`
	// The Service, in the binding's namespace.
	ServiceRef v1beta1.ServiceReference `json:"serviceRef"`
	// The traffic that security groups must admit to the targets.
	Networking *v1beta1.Networking `json:"networking,omitempty"`
	// The role through which a group in another account is reached.
	IAMRoleARNToAssume string `json:"iamRoleArnToAssume,omitempty"`
	// The external id that the role's trust policy asks for.
	AssumeRoleExternalID string `json:"assumeRoleExternalId,omitempty"`
}

// TargetGroupBindingStatus reports the last reconcile.
type TargetGroupBindingStatus struct {
	// The last generation that was reconciled successfully.
	ObservedGeneration *int64 `json:"observedGeneration,omitempty"`
}
