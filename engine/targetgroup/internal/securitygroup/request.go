package securitygroup

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine/internal/instances"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/targetgroup/internal/selection"
)

// A Request lists the targets for which one binding needs rules. Its slices are only read.
type Request struct {
	Desired []Target
	// Leaving targets are still registered, but no longer desired. Draining ones have been deregistered.
	Leaving, Draining []membership.Member
	// Partial says that there may be targets that these lists lack.
	Partial bool
	// GroupRead says that the target group has been read, so Leaving and Draining are known.
	GroupRead bool
	// RetainFor is how long a target needs its rules after its deregistration.
	RetainFor time.Duration
	// Inherited says that an earlier process served the binding, and may have deregistered targets that reads no longer show.
	Inherited bool
}

func (r Request) equal(other Request) bool {
	return r.Partial == other.Partial && r.GroupRead == other.GroupRead && r.RetainFor == other.RetainFor && r.Inherited == other.Inherited &&
		slices.Equal(r.Leaving, other.Leaving) && slices.Equal(r.Draining, other.Draining) &&
		slices.EqualFunc(r.Desired, other.Desired, func(a, b Target) bool { return a.key() == b.key() && slices.Equal(a.Ports, b.Ports) })
}

// Status is the state of a binding's rules. The binding is enqueued when it changes.
type Status struct {
	// Pending says that some rule has yet to be authorized or revoked.
	Pending bool
	// PendingTargets are the targets whose rules are neither in place nor known to have failed.
	PendingTargets []membership.Member
	// Err is the first failure. It is being retried.
	Err error
}

func (s Status) equal(other Status) bool {
	return s.Pending == other.Pending && slices.Equal(s.PendingTargets, other.PendingTargets) && sameError(s.Err, other.Err)
}

func sameError(a, b error) bool {
	return (a == nil) == (b == nil) && (a == nil || a.Error() == b.Error())
}

// A Target is a pod or an instance that the load balancer must reach.
type Target struct {
	Member    membership.Member
	Interface InterfaceRef
	// Name is for messages, such as "pod web-1".
	Name  string
	Ports []corev1.ContainerPort
}

// A targetKey includes the interface, because an address can be reused by a pod on another node.
type targetKey struct {
	member membership.Member
	ref    InterfaceRef
}

func (t Target) key() targetKey { return targetKey{t.Member, t.Interface} }

// resolvePort is a [portResolver].
func (t Target) resolvePort(name string) (from, to int32, err error) {
	i := slices.IndexFunc(t.Ports, func(p corev1.ContainerPort) bool { return p.Name == name })
	if i < 0 {
		return 0, 0, fmt.Errorf("%s has no container port named %s; name one so, or correct spec.networking", t.Name, name)
	}
	return t.Ports[i].ContainerPort, t.Ports[i].ContainerPort, nil
}

// An InterfaceRef identifies a network interface in one of four ways:
// by ID, by instance and address, by instance alone (the primary interface), or by address alone.
type InterfaceRef struct {
	ID       string
	Instance instances.Ref
	Address  netip.Addr
	// MayBeInPrefix says that the address may lie in a delegated prefix, where no EC2 filter finds it.
	MayBeInPrefix bool
}

// InterfaceOn refers to the interface that has an address on a node. It returns false for a hybrid node, which has no security groups.
func InterfaceOn(node *corev1.Node, address netip.Addr) (InterfaceRef, bool) {
	switch {
	case node.Labels[selection.ComputeTypeLabel] == "hybrid":
		return InterfaceRef{}, false
	case node.Labels[selection.ComputeTypeLabel] == "fargate":
		return InterfaceRef{Address: address}, true
	case node.Labels["sagemaker.amazonaws.com/compute-type"] == "hyperpod": // Its instance is in SageMaker's account.
		return InterfaceRef{Address: address, MayBeInPrefix: true}, true
	default:
		instance := instances.Ref{ID: selection.InstanceID(node), Zone: node.Labels[corev1.LabelTopologyZone]}
		return InterfaceRef{Instance: instance, Address: address}, true
	}
}

func (r InterfaceRef) matches(n networkInterface) bool {
	switch {
	case r.ID != "":
		return n.id == r.ID
	case r.Address.IsValid():
		return slices.ContainsFunc(n.blocks, func(b netip.Prefix) bool { return b.Contains(r.Address) })
	default:
		return n.primary
	}
}
