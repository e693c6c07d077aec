package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ServiceImport lets a route name an exported target group. Only its name and its
// annotations have any effect.
//
// +kubebuilder:object:root=true
type ServiceImport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ServiceImportSpec   `json:"spec,omitempty"`
	Status ServiceImportStatus `json:"status,omitempty"`
}

// A ServiceImportType is how an import would be addressed.
//
// +kubebuilder:validation:Enum=ClusterSetIP;Headless
type ServiceImportType string

// The types of import.
const (
	ClusterSetIP ServiceImportType = "ClusterSetIP"
	Headless     ServiceImportType = "Headless"
)

// ServiceImportSpec describes the imported Service.
type ServiceImportSpec struct {
	Type ServiceImportType `json:"type"`
	// +listType=atomic
	Ports []ServicePort `json:"ports"`
	// +kubebuilder:validation:MaxItems=1
	IPs                   []string                      `json:"ips,omitempty"`
	SessionAffinity       corev1.ServiceAffinity        `json:"sessionAffinity,omitempty"`
	SessionAffinityConfig *corev1.SessionAffinityConfig `json:"sessionAffinityConfig,omitempty"`
}

// A ServicePort is a port of the imported Service.
type ServicePort struct {
	Name        string          `json:"name,omitempty"`
	Protocol    corev1.Protocol `json:"protocol,omitempty"`
	AppProtocol *string         `json:"appProtocol,omitempty"`
	Port        int32           `json:"port"`
}

// ServiceImportStatus is never written.
type ServiceImportStatus struct {
	// +listType=map
	// +listMapKey=cluster
	Clusters []ClusterStatus `json:"clusters,omitempty"`
}

// ClusterStatus names an exporting cluster.
type ClusterStatus struct {
	Cluster string `json:"cluster"`
}

// ServiceImportList is a list of ServiceImports.
//
// +kubebuilder:object:root=true
type ServiceImportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ServiceImport `json:"items"`
}
