// Package compute models Compute Engine's zonal hybrid network endpoint groups
// (NEGs) in memory, behind the messages of the SDK.
//
// Every write is an operation that takes effect when it is done, and can still
// fail then. Backend services, which no request can create, hold NEGs, check and
// drain their endpoints, and have outages. Time moves only with the simulator's scheduler given
// to [New], and checks run only while they can change something.
//
// Other types of NEG, most filters, IAM and the load balancers themselves are not
// modelled; what needs them fails with [errors.ErrUnsupported]. docs/fakes.md
// gives the source of every figure.
package compute

import (
	"net/netip"
	"time"

	port "github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/traffic"
)

// A Network is the simulated network that backend services send requests into.
type Network interface {
	// Serves reports whether something answers at an endpoint. A check passes if it does.
	Serves(netip.AddrPort) bool
}

// Everywhere is the simplest [Network]: every endpoint serves.
type Everywhere struct{}

// Serves implements [Network].
func (Everywhere) Serves(netip.AddrPort) bool { return true }

// Timing is how long things take. Every default is an assumption.
type Timing struct {
	// Operation is from the acceptance of a write to its effect: 1 to 10 s.
	Operation sim.Range
	// Expiry is how long a finished operation and its request id are remembered: 1 h.
	Expiry time.Duration
	// FirstCheck is how long a new endpoint has no health, unless its backend service says: 1 to 10 s.
	FirstCheck sim.Range
}

// Quotas are a project's limits.
type Quotas struct {
	// NEGsPerRegion is 100, which is assumed.
	NEGsPerRegion int
	// EndpointsPerNEG is 10,000, which is documented.
	EndpointsPerNEG int
	// EndpointsPerCall is 500, as users report it.
	EndpointsPerCall int
	// ConcurrentOperations is 500 in a region, which is assumed.
	ConcurrentOperations int
	// RequestsPerMinute is for each group of requests in a region: 1,500, which is assumed.
	RequestsPerMinute int
}

// A Fake is Compute Engine in one project. Its exported fields can be changed at any time.
type Fake struct {
	Project string
	// Zones are those that are listed. Any other with a well-formed name works too, unless OnlyZones is set.
	Zones     []string
	OnlyZones bool
	// Subnets are the network's own ranges, in which no hybrid endpoint can be.
	Subnets []netip.Prefix
	Timing  Timing
	Quotas  Quotas
	// LateRefusal makes the deletion of a NEG in use fail in its operation, and not at once.
	LateRefusal bool
	// AbsentIsNotFound makes the detachment of an endpoint that is not there fail with 404, and not 400.
	AbsentIsNotFound bool

	kernel  *sim.Kernel
	network Network

	groups     map[Key]group
	history    map[Key]*sim.History[group]
	services   map[string]*backend
	byIP       map[netip.Addr][]*endpoint
	lastPassed map[netip.Addr]time.Duration
	traffic    *traffic.Log

	operations operationStore
	rates      rates
	failures   map[string]ZoneFailure
	observers  []func(Write)

	serial   uint64
	revision int64
}

var _ port.Port = (*Fake)(nil)

// New returns the project "sim", with no NEGs, which lists three zones of us-west1.
func New(k *sim.Kernel, network Network) *Fake {
	seconds := sim.Range{Min: time.Second, Max: 10 * time.Second}
	return &Fake{
		Project: "sim", Zones: []string{"us-west1-a", "us-west1-b", "us-west1-c"},
		Timing: Timing{Operation: seconds, Expiry: time.Hour, FirstCheck: seconds},
		Quotas: Quotas{NEGsPerRegion: 100, EndpointsPerNEG: 10_000, EndpointsPerCall: 500, ConcurrentOperations: 500, RequestsPerMinute: 1500},
		kernel: k, network: network, traffic: traffic.NewLog(k, api.Name),
		groups: map[Key]group{}, history: map[Key]*sim.History[group]{}, services: map[string]*backend{},
		byIP: map[netip.Addr][]*endpoint{}, lastPassed: map[netip.Addr]time.Duration{},
		operations: newOperationStore(), failures: map[string]ZoneFailure{},
	}
}

// Revision counts the changes so far.
func (f *Fake) Revision() int64 { return f.revision }

func (f *Fake) changed(format string, args ...any) {
	f.revision++
	f.kernel.Tracef(api.Name, format, args...)
}

func (f *Fake) nextID() uint64 {
	f.serial++
	return f.serial
}

// now is the time whose state writes and the fake's own methods see.
func (f *Fake) now() time.Duration { return f.kernel.Elapsed() }

// readTime is the time whose state the read being served sees. It is in the past under a fault of stale reads.
func (f *Fake) readTime() time.Duration { return f.kernel.ReadTime(api) }

const baseURL = "https://www.googleapis.com/compute/v1/"

// path returns a resource's path, as error messages give it. With baseURL before it, it is the resource's link.
func (f *Fake) path(within string) string { return "projects/" + f.Project + "/" + within }

func timestamp(t time.Time) *string { return new(t.Format("2006-01-02T15:04:05.000-07:00")) }
