// Package topology works out which of a team's workloads are behind which cloud load balancers.
//
// It reports what the manifests say, and leaves empty what they do not: a rehearsal tries each value of what is
// unknown. Whatever could get requests in a way that is not modelled is listed as [Unmodelled], so that it can never
// pass for safe.
//
// The "world" is what the user says about their cloud and programs in the files of --world.
package topology

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
)

// A Topology is what [Infer] has found. Its lists are in the order of the input.
type Topology struct {
	// Workloads are those behind at least one target group.
	Workloads  []*Workload
	Unmodelled []Unmodelled
	// Notes says what was skipped or replaced, such as a workload behind no balancer.
	Notes []string
	// Apps are the world's App records, in order.
	Apps []App
	// Nodes is how many nodes the world has, or 0 if it does not say.
	Nodes int
	// Input has the objects that all this was inferred from.
	Input *manifests.Input
}

// An App is how the program in some pods behaves.
type App struct {
	// Labels selects the pods. If it is empty, the App describes all pods.
	Labels map[string]string
	// These are nil unless given.
	Startup, Shutdown *time.Duration

	at document.Position
}

// A Manifest is an object of the input, with its namespace set and its patches applied.
type Manifest[T client.Object] struct {
	Object T
	// Node has the lines of the first document that gave the object.
	Node *document.Node
}

// A Workload is a Deployment, a StatefulSet or a DaemonSet of apps/v1, with no defaults applied.
type Workload struct {
	Manifest[client.Object]
	Kind manifests.Kind
	// Template points into the object.
	Template *corev1.PodTemplateSpec
	// Replicas is the spec's, or else an autoscaler's minimum, or else 1. It is 0 for a DaemonSet.
	Replicas int32
	// Autoscaler is what sets the replicas, if anything does.
	Autoscaler   *Autoscaler
	TargetGroups []*TargetGroup
	// Budgets are the PodDisruptionBudgets that select its pods.
	Budgets []Manifest[*policyv1.PodDisruptionBudget]
	// Namespace is shared by all workloads in it.
	Namespace *Namespace
	// Containers are those that run while its pods serve, the injected ones included.
	Containers  []*shutdown.Container
	Nodes       Nodes
	Constraints []Constraint

	// exportedPod is nil unless the input has one of its pods.
	exportedPod *corev1.PodSpec
}

// An Autoscaler is a HorizontalPodAutoscaler, or KEDA's ScaledObject.
type Autoscaler struct {
	APIVersion, Kind, Name string
	// MinField is the field of its spec that holds Min, and Max is 0 if it has no maximum.
	MinField string
	Min, Max int32
	Node     *document.Node
}

// A Namespace has the labels of its manifest, and those given by flag, which win.
type Namespace struct {
	Name                string
	Labels, Annotations map[string]string
	// Node is nil if the input has no manifest of it. It may then have any other labels.
	Node *document.Node
}

// A Cloud is a cloud provider's family of load balancers.
type Cloud string

// The clouds.
const (
	ELB     Cloud = "ELB"
	Lattice Cloud = "VPC Lattice"
	NEG     Cloud = "NEG"
)

// A Balancer is a kind of ELB, with the values that a TargetGroup record uses.
type Balancer string

// The balancers.
const (
	ALB Balancer = "alb"
	NLB Balancer = "nlb"
)

// A TargetType says whether pods or nodes are an ELB's targets.
type TargetType string

// The target types.
const (
	IP       TargetType = "ip"
	Instance TargetType = "instance"
)

// A TargetGroup is one port of one Service, as one load balancer sees it: an ELB or Lattice target group, or a NEG.
// Equal ones, such as those of an Ingress's several paths to one port, are listed once.
type TargetGroup struct {
	Cloud    Cloud
	Provider Provider
	// Origin is Kind/name of the object that asks for the group, and At is where it does so.
	Origin string
	At     document.Position
	// Service has a selector, and Port is one of its ports.
	Service Manifest[*corev1.Service]
	Port    corev1.ServicePort
	// Backends are all the workloads whose pods the Service selects.
	Backends []*Workload

	// Balancer and TargetType are for ELB, and are empty if unknown.
	Balancer   Balancer
	TargetType TargetType
	// Binding is the name of the TargetGroupBinding, if the input has it, which names the readiness gate.
	Binding string
	// Check holds the documented defaults where the manifests are silent. It is zero while the
	// balancer is unknown, unless the world gives some of it.
	Check Check
	// These are nil unless the manifests or the world give them. For a NEG, the first two
	// are its backend service's drainingTimeout and firstCheck.
	DeregistrationDelay, RegistrationDelay, PropagationDelay *time.Duration
	CrossZone                                                *bool
	// ResetsUnhealthy and ResetsDeregistered say that the manifests have an NLB close the connections of such a target.
	ResetsUnhealthy, ResetsDeregistered bool
	// Attributes is the annotation that sets the group's attributes. It is zero for a group that is created outside the
	// cluster.
	Attributes Annotation
	// Assumptions say what had to be guessed about this group. Each is a sentence without its full stop.
	Assumptions []string
}

// An Annotation locates an annotation of an object in the target group's namespace. Text is "" if the object lacks it.
type Annotation struct{ APIVersion, Kind, Name, Key, Text string }

// A Check is a balancer's health check.
type Check struct {
	Disabled                             bool
	Interval                             time.Duration
	HealthyThreshold, UnhealthyThreshold int32
	// OfNode says that it asks kube-proxy whether the node has a ready pod, as for a
	// LoadBalancer Service with externalTrafficPolicy Local.
	OfNode bool
	// ByEnvoy says that a NEG shows no health, so that its readiness gate can only wait.
	ByEnvoy bool
}

// An Unmodelled is an object that may get requests in a way that cannot be rehearsed. A workload behind several load
// balancers can be listed both as unmodelled and in [Topology.Workloads].
type Unmodelled struct {
	Kind, Namespace, Name string
	At                    document.Position
	// Reason says why, and what would let it be rehearsed.
	Reason string
}
