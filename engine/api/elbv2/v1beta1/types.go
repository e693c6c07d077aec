package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// TargetGroupBinding keeps the members of an ELBv2 target group equal to the
// endpoints of a Service.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:storageversion
// +kubebuilder:printcolumn:name="SERVICE-NAME",type=string,JSONPath=".spec.serviceRef.name"
// +kubebuilder:printcolumn:name="SERVICE-PORT",type=string,JSONPath=".spec.serviceRef.port"
// +kubebuilder:printcolumn:name="TARGET-TYPE",type=string,JSONPath=".spec.targetType"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="ARN",type=string,JSONPath=".spec.targetGroupARN",priority=1
// +kubebuilder:printcolumn:name="NAME",type=string,JSONPath=".spec.targetGroupName",priority=2
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type TargetGroupBinding struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   TargetGroupBindingSpec   `json:"spec,omitempty"`
	Status TargetGroupBindingStatus `json:"status,omitempty"`
}

// Gate returns the readiness gate that reports a pod's health in the group.
func (b *TargetGroupBinding) Gate() corev1.PodConditionType {
	return GateFor(b.Name)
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
	TargetType *TargetType `json:"targetType,omitempty"`
	// The group's protocol. Defaults to the group's.
	TargetGroupProtocol *Protocol `json:"targetGroupProtocol,omitempty"`
	// The Service, in the binding's namespace.
	ServiceRef ServiceReference `json:"serviceRef"`
	// The traffic that security groups must admit to the targets.
	Networking *Networking `json:"networking,omitempty"`
	// The nodes to register. Only for instance targets.
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`
	// The group's address family. Defaults to the group's. Immutable.
	IPAddressType *IPAddressType `json:"ipAddressType,omitempty"`
	// The group's VPC. Defaults to the group's. Immutable.
	VpcID string `json:"vpcID,omitempty"`
	// The role through which a group in another account is reached.
	IAMRoleARNToAssume string `json:"iamRoleArnToAssume,omitempty"`
	// The external id that the role's trust policy asks for.
	AssumeRoleExternalID string `json:"assumeRoleExternalId,omitempty"`
}

// TargetType says what is registered.
//
// +kubebuilder:validation:Enum=instance;ip
type TargetType string

// The target types.
const (
	TargetTypeInstance TargetType = "instance"
	TargetTypeIP       TargetType = "ip"
)

// IPAddressType is an address family.
//
// +kubebuilder:validation:Enum=ipv4;ipv6
type IPAddressType string

// The address families.
const (
	IPv4 IPAddressType = "ipv4"
	IPv6 IPAddressType = "ipv6"
)

// Protocol is a target group's protocol.
//
// +kubebuilder:validation:Enum=HTTP;HTTPS;TCP;TLS;UDP;TCP_UDP;QUIC;TCP_QUIC
type Protocol string

// The protocols.
const (
	ProtocolHTTP    Protocol = "HTTP"
	ProtocolHTTPS   Protocol = "HTTPS"
	ProtocolTCP     Protocol = "TCP"
	ProtocolTLS     Protocol = "TLS"
	ProtocolUDP     Protocol = "UDP"
	ProtocolTCPUDP  Protocol = "TCP_UDP"
	ProtocolQUIC    Protocol = "QUIC"
	ProtocolTCPQUIC Protocol = "TCP_QUIC"
)

// ServiceReference names one port of a Service.
type ServiceReference struct {
	Name string `json:"name"`
	// The Service port's number or name.
	Port intstr.IntOrString `json:"port"`
}

// Networking lists what must be able to reach the targets.
type Networking struct {
	Ingress []IngressRule `json:"ingress,omitempty"`
}

// IngressRule admits each source to each port.
type IngressRule struct {
	From  []Peer `json:"from"`
	Ports []Port `json:"ports"`
}

// Peer is a source of traffic. Exactly one field is set.
type Peer struct {
	IPBlock       *IPBlock       `json:"ipBlock,omitempty"`
	SecurityGroup *SecurityGroup `json:"securityGroup,omitempty"`
}

// IPBlock is a range of addresses.
type IPBlock struct {
	CIDR string `json:"cidr"`
}

// SecurityGroup names an EC2 security group.
type SecurityGroup struct {
	GroupID string `json:"groupID"`
}

// Port is a port of the targets.
type Port struct {
	// Defaults to TCP.
	//
	// +kubebuilder:validation:Enum=TCP;UDP
	Protocol *corev1.Protocol `json:"protocol,omitempty"`
	// A number, or for ip targets a container port's name. Absent means all.
	Port *intstr.IntOrString `json:"port,omitempty"`
}

// TargetGroupBindingStatus reports the last reconcile.
type TargetGroupBindingStatus struct {
	// The last generation that was reconciled successfully.
	ObservedGeneration *int64 `json:"observedGeneration,omitempty"`
	// Ready says whether the group matches the Service, and if not, why.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
