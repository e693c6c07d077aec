// Package hybridneg holds the names by which Services and pods ask for hybrid
// network endpoint groups (NEGs), and by which those are labelled in the cloud.
package hybridneg

import corev1 "k8s.io/api/core/v1"

// A Service's annotations, finalizer and condition.
const (
	// ConfigAnnotation is such as {"exposed_ports":{"80":{"name":"web"},"443":{}}}.
	ConfigAnnotation = "solutions.cloud.google.com/hybrid-neg"
	// StatusAnnotation is such as {"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a"]}.
	StatusAnnotation = "solutions.cloud.google.com/hybrid-neg-status"
	Finalizer        = "solutions.cloud.google.com/hybrid-neg"
	// ConditionHealthyTargets is False while its NEGs have been emptied, or keep endpoints until others are healthy.
	ConditionHealthyTargets = "solutions.cloud.google.com/HealthyTargets"
	// GKEAnnotation asks GKE's own controller for NEGs. That serves [Gate] too.
	GKEAnnotation = "cloud.google.com/neg"
	// GKEStatusAnnotation is that controller's answer.
	GKEStatusAnnotation = "cloud.google.com/neg-status"
)

// A NEG's type, annotations and description.
const (
	EndpointType = "NON_GCP_PRIVATE_IP_PORT"
	// CreatorKey and ServiceKey are annotations: Creator, and NAMESPACE/NAME.
	CreatorKey = "created-by"
	Creator    = "k8s-hybrid-neg-controller"
	ServiceKey = "k8s-service"
	// UpstreamDescription is what upstream writes in place of a [Description].
	UpstreamDescription = "Kubernetes Service"
)

// A Description says, as JSON, which Service port a NEG belongs to.
type Description struct {
	Cluster   string `json:"cluster-uid"`
	Namespace string `json:"namespace"`
	Service   string `json:"service-name"`
	Port      string `json:"port"`
}

// Gate is the readiness gate of a pod that waits for the load balancer.
const Gate corev1.PodConditionType = "cloud.google.com/load-balancer-neg-ready"

// The reasons of the gate's condition.
const (
	ReasonReady     = "LoadBalancerNegReady"
	ReasonUnchecked = "LoadBalancerNegWithoutHealthCheck"
	ReasonTimeout   = "LoadBalancerNegTimeout"
	ReasonNotReady  = "LoadBalancerNegNotReady"
)

// The ConfigMap that remembers the NEGs made by upstream which no status names
// any more, and those that another Service has taken over, until they are gone.
// Its keys are ZONE.NAME, and its values NAMESPACE/SERVICE.
const (
	AdoptionsNamespace = "kube-system"
	AdoptionsConfigMap = "towtank-adopted-negs"
	// TakeoverSeparator follows the value of a NEG that has been taken over. After it comes the name of the Service for which the NEG was made.
	TakeoverSeparator = ", made for "
)
