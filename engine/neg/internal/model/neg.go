package model

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/internal/membership"
)

// A Key names one zonal NEG.
type Key struct{ Zone, Name string }

// KeyOf is the inverse of [Key.Request].
func KeyOf(req reconcile.Request) Key { return Key{Zone: req.Namespace, Name: req.Name} }

// Request returns the NEG's key in the work queue.
func (k Key) Request() reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Namespace: k.Zone, Name: k.Name}}
}

// Requests returns the NEGs' keys in the work queue.
func Requests(keys []Key) (requests []reconcile.Request) {
	for _, key := range keys {
		requests = append(requests, key.Request())
	}
	return requests
}

func (k Key) String() string { return "NEG " + k.Name + " in " + k.Zone }

// Valid reports whether Compute allows the zone and the name.
func (k Key) Valid() bool { return nameSyntax.MatchString(k.Zone) && nameSyntax.MatchString(k.Name) }

// Compare orders keys by name, then zone.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Name, other.Name), cmp.Compare(k.Zone, other.Zone))
}

// InZones returns each name in each zone.
func InZones(zones []string, names ...string) (keys []Key) {
	for _, name := range names {
		for _, zone := range zones {
			keys = append(keys, Key{zone, name})
		}
	}
	return keys
}

// A Phase is where a zonal NEG is in its life, as far as is known.
type Phase int

// The phases. Creating lasts from before the request is sent until its result is known.
const (
	Unknown Phase = iota
	Absent
	Creating
	Present
	Deleting
)

// A NEG is what the controller knows about one zonal NEG. The zero value is a NEG that has not been read.
type NEG struct {
	Phase    Phase
	Metadata Metadata
	// Owner is empty if the NEG is absent, or belongs to no Service of this cluster.
	Owner types.NamespacedName
	// Adopted means that only the owner's status, or an [Adoption], shows who owns the NEG.
	Adopted bool
	// Synced is set once it has held all of its Service's endpoints.
	Synced bool
	// Occupancy says whether a wanted NEG is empty, or keeps old endpoints until replacements are healthy.
	Occupancy membership.Occupancy
	// Failure is the last failure, until there is a success.
	Failure Warning
	// InUse means that the failure is a deletion which a backend service blocks.
	InUse bool
	// Degraded says which endpoints --enable-degraded-mode leaves out for disagreeing with their pods, and why.
	Degraded string
}

// Exists reports whether the NEG is known to exist.
func (n NEG) Exists() bool { return n.Phase == Present || n.Phase == Deleting }

// Owned reports whether the NEG belongs to a Service of this cluster.
func (n NEG) Owned() bool { return n.Owner != types.NamespacedName{} }

// ForeignTo reports whether the NEG exists, and does not belong to the given Service.
func (n NEG) ForeignTo(service types.NamespacedName) bool { return n.Exists() && n.Owner != service }

// Failing reports whether the last attempt to reconcile the NEG failed.
func (n NEG) Failing() bool { return n.Failure != Warning{} }

// Pending reports whether the first attempt to find or create a wanted NEG is still in progress.
func (n NEG) Pending() bool { return n.Phase != Present && !n.Failing() }

// NEGs is a snapshot of several NEGs, taken at one instant.
type NEGs map[Key]NEG

// Keys returns the keys in order.
func (n NEGs) Keys() []Key { return slices.SortedFunc(maps.Keys(n), Key.Compare) }

// A Warning is a problem to report in an event on a Service.
type Warning struct{ Reason, Message string }

// The reasons of the events on a Service.
const (
	ReasonCreate       = "Create"
	ReasonDelete       = "Delete"
	ReasonAttach       = "Attach"
	ReasonDetach       = "Detach"
	ReasonTakeOver     = "TakeOver"
	ReasonExitDegraded = "ExitDegradedMode"

	ReasonConfigError   = "ConfigError"
	ReasonAttachFailed  = "AttachFailed"
	ReasonDetachFailed  = "DetachFailed"
	ReasonSyncFailed    = "SyncNetworkEndpointGroupFailed"
	ReasonEnterDegraded = "EnterDegradedMode"
)
