// Package v1beta1 holds the TargetGroupBinding resource of elbv2.k8s.aws, field
// for field as clusters already store it.
//
// +kubebuilder:object:generate=true
// +groupName=elbv2.k8s.aws
package v1beta1

// Names that other tools and stored objects rely on.
const (
	Group   = "elbv2.k8s.aws"
	Version = "v1beta1"

	// Finalizer holds a binding until its targets are deregistered.
	Finalizer = "elbv2.k8s.aws/resources"
	// GatePrefix, followed by a binding's name, is its readiness gate; [GateFor] shortens a long one.
	GatePrefix = "target-health.elbv2.k8s.aws/"
	// InjectLabel, set to "enabled" on a namespace, has gates added to its pods.
	InjectLabel = "elbv2.k8s.aws/pod-readiness-gate-inject"
	// ConditionReady says whether the group matches the binding's Service.
	ConditionReady = "Ready"
)

// BoundGroupAnnotation records a binding's immutable fields as the controller serves them, where no webhook guards them.
const BoundGroupAnnotation = "towtank/bound-group"
