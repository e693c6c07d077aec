package neg

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/towtank/towtank/engine/membership"
)

// Options are the controller's settings.
type Options struct {
	Project string
	// Network is the VPC network of new NEGs; "" means "default".
	Network string
	// ClusterID marks the NEGs as this cluster's. Generated names hold its first 8 characters.
	ClusterID string

	// ZoneMapping gives the Compute zone for a zone of nodes. If empty, they are the same.
	ZoneMapping map[string]string
	// Zones are those that get NEGs. If empty, they are the mapping's.
	Zones []string
	// DefaultZone takes the endpoints that map to no NEG zone. If empty, it is the first.
	DefaultZone string

	// Namespace, if set, is the only one served.
	Namespace string
	// ExcludeSystem leaves alone the namespaces whose names end in "-system".
	ExcludeSystem bool
	// WatchPods serves readiness gates, and lets DegradedMode judge endpoints.
	WatchPods bool
	// DegradedMode leaves out the endpoints that disagree with their pods.
	DegradedMode bool

	// DeletionLimit is how long a Service's deletion waits for its NEGs; 0 means no limit. Those that are left are deleted later.
	DeletionLimit time.Duration
	// ReplacementTimeout is that of [membership.Options].
	ReplacementTimeout time.Duration
	// GatePoll is that of [membership.Options].
	GatePoll time.Duration
	// RetryDelay is the wait after a failure to read or update a Service.
	RetryDelay time.Duration
	// An operation that takes longer than its timeout is reported, and the NEG is read again.
	CreateTimeout, DeleteTimeout, SyncTimeout time.Duration
	// Workers is how many zonal NEGs are reconciled at once.
	Workers int
	// DryRun says that writes are withheld.
	DryRun bool
}

// DefaultOptions returns the defaults of the controller's flags.
func DefaultOptions() Options {
	const timeout = 5 * time.Minute
	return Options{
		Network: defaultNetwork, ExcludeSystem: true, WatchPods: true, RetryDelay: 10 * time.Second,
		DeletionLimit: defaultDeletionLimit, ReplacementTimeout: membership.DefaultReplacementTimeout,
		CreateTimeout: timeout, DeleteTimeout: timeout, SyncTimeout: timeout, Workers: 32,
	}
}

const (
	defaultNetwork = "default"
	// defaultDeletionLimit is enough for a NEG that is free to be emptied and deleted. A Service
	// cannot be made again until it has gone, and its NEGs serve nothing meanwhile.
	defaultDeletionLimit = 30 * time.Second
)

// NEGZones returns the zones that get NEGs, sorted.
func (o Options) NEGZones() []string {
	zones := slices.Values(o.Zones)
	if len(o.Zones) == 0 {
		zones = maps.Values(o.ZoneMapping)
	}
	return slices.Compact(slices.Sorted(zones))
}

// resolved fills in what was left empty.
func (o Options) resolved() Options {
	o.Zones, o.Network = o.NEGZones(), cmp.Or(o.Network, defaultNetwork)
	if o.DefaultZone == "" && len(o.Zones) > 0 {
		o.DefaultZone = o.Zones[0]
	}
	return o
}

// zoneOf returns the NEG zone for an endpoint's zone.
func (o Options) zoneOf(nodeZone string) string {
	zone := nodeZone
	if len(o.ZoneMapping) > 0 {
		zone = o.ZoneMapping[nodeZone]
	}
	if !slices.Contains(o.Zones, zone) {
		return o.DefaultZone
	}
	return zone
}

func (o Options) serves(namespace string) bool {
	excluded := o.ExcludeSystem && strings.HasSuffix(namespace, "-system")
	return !excluded && (o.Namespace == "" || o.Namespace == namespace)
}
