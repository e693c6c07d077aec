package ingress

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine/internal/membership"
)

// A Target is a pod or an instance that the balancer must reach.
type Target struct {
	Member membership.Member
	Place  Place
	// Name is for messages, such as "pod web-1".
	Name string
	// Ports are a pod's named ports.
	Ports []corev1.ContainerPort
}

// A spot tells targets apart: an address can pass to a pod on another node.
type spot struct {
	member membership.Member
	place  Place
}

func (t Target) spot() spot { return spot{t.Member, t.Place} }

// A Demand is the targets of one binding. Its slices are only read.
type Demand struct {
	Wanted []Target
	// Leaving lists the members that are still registered, but not wanted, and Draining those that no longer are.
	Leaving, Draining []membership.Member
	// Partial says that there may be targets that these do not tell of.
	Partial bool
	// Read says that the group has been read, so that Leaving and Draining are known.
	Read bool
	// Linger is how long a target needs its rules after its deregistration.
	Linger time.Duration
	// Inherited says that an earlier process may have deregistered targets that reads no longer show.
	Inherited bool
}

func (d Demand) equal(other Demand) bool {
	return d.Partial == other.Partial && d.Read == other.Read && d.Linger == other.Linger && d.Inherited == other.Inherited &&
		slices.Equal(d.Leaving, other.Leaving) && slices.Equal(d.Draining, other.Draining) &&
		slices.EqualFunc(d.Wanted, other.Wanted, func(a, b Target) bool { return a.spot() == b.spot() && slices.Equal(a.Ports, b.Ports) })
}

// A Verdict is how a binding's rules stand. The binding is woken when it changes.
type Verdict struct {
	// Pending says that EC2 has yet to answer for some target, or to let go of some rule.
	Pending bool
	// Awaited holds the targets that are pending.
	Awaited []membership.Member
	// Err is the first failure. It is being retried.
	Err error
}

func (v Verdict) equal(other Verdict) bool {
	return v.Pending == other.Pending && slices.Equal(v.Awaited, other.Awaited) && sameError(v.Err, other.Err)
}

func sameError(a, b error) bool {
	return (a == nil) == (b == nil) && (a == nil || a.Error() == b.Error())
}
