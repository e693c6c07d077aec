// Package lattice models VPC Lattice in memory, behind the SDK's own method
// signatures, with the Resource Groups Tagging API (the tag index) and ACM's list of certificates.
//
// Creating or deleting a service, a target group or an association takes time, and
// requests that depend on it are refused meanwhile. Targets are checked and drained, and
// [Fake.Route] tells where a request would go.
//
// Creations and deletions never fail once accepted. Resources
// that other accounts share, and target groups of other types than IP are not
// modelled; what needs them fails with [errors.ErrUnsupported].
package lattice

import (
	"fmt"
	"net/netip"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"golang.org/x/time/rate"

	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/fakes/internal/awsfake"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/traffic"
)

// Each resource is kept as the API shows it.
type (
	// A ServiceNetwork lets the VPCs in it reach the services in it.
	ServiceNetwork = types.ServiceNetworkSummary
	// A VPCAssociation puts a VPC into a network.
	VPCAssociation = sdk.GetServiceNetworkVpcAssociationOutput
	// A Subscription sends the access logs of a service or a network to a destination.
	Subscription = sdk.GetAccessLogSubscriptionOutput
	// An Association puts a service into a network.
	Association = types.ServiceNetworkServiceAssociationSummary
	// A Service has a DNS name, and listeners.
	Service = sdk.GetServiceOutput
	// A Listener is one port of a service.
	Listener = sdk.GetListenerOutput
	// A Rule forwards or answers the requests that it matches.
	Rule = sdk.GetRuleOutput
	// A TargetGroup holds the addresses that a rule forwards to.
	TargetGroup = sdk.GetTargetGroupOutput
)

// A Network models the VPCs and servers that Lattice sends requests into.
type Network interface {
	// HasVPC reports whether a VPC exists, and Contains whether an address is in it.
	HasVPC(id string) bool
	Contains(vpc string, ip netip.Addr) bool
	// Serves reports whether something answers at a target. A check passes if it does.
	Serves(netip.AddrPort) bool
}

// Everywhere is the simplest [Network]: every VPC has every address, and all serve.
type Everywhere struct{}

// HasVPC implements [Network].
func (Everywhere) HasVPC(string) bool { return true }

// Contains implements [Network].
func (Everywhere) Contains(string, netip.Addr) bool { return true }

// Serves implements [Network].
func (Everywhere) Serves(netip.AddrPort) bool { return true }

// Timing is how long things take.
type Timing struct {
	// Transition is for a service, a target group or an association to be created or deleted.
	Transition sim.Range
	// Release is how long a target group stays in use after its service has gone.
	Release sim.Range
	// Draining is how long a deregistered target is listed.
	Draining sim.Range
	// Index is how far the tag index is behind, drawn for each request.
	Index sim.Range
	// Registration passes before a new target's checks begin.
	Registration time.Duration
	// FirstCheck is the time from then to the first check. If nil, it is drawn within one interval.
	FirstCheck *time.Duration
	// Propagation is how long a deregistered target still gets requests.
	Propagation time.Duration
}

// Quotas are an account's limits.
type Quotas struct {
	Networks, Services, TargetGroups                                            int
	ServicesPerNetwork, ListenersPerService, RulesPerListener, GroupsPerService int
	TargetsPerGroup                                                             int
}

// A Fake is Lattice in one account and region. Its exported fields can be changed at any time.
type Fake struct {
	Region, Account string
	Timing          Timing
	Quotas          Quotas

	kernel  *sim.Kernel
	network Network

	networks        table[ServiceNetwork]
	vpcAssociations table[VPCAssociation]
	subscriptions   table[Subscription]
	associations    table[Association]
	services        table[Service]
	listeners       table[Listener]
	rules           table[Rule]
	groups          table[TargetGroup]
	// tags has an entry for every resource that exists, by ARN.
	tags         map[string]*sim.History[map[string]string]
	certificates map[string]Certificate
	// auth is by ARN. A service's auth type is read from the [Service] itself.
	auth map[string]*sim.History[Auth]

	members map[string]*members // Each target group's targets, by the group's id.
	byIP    map[netip.Addr][]*target
	passes  map[netip.Addr]time.Duration // When each address last passed a health check.
	traffic *traffic.Log
	// departures has the last service to take each custom domain out of each network.
	departures map[networkDomain]departure

	observers []func(Write)

	limit            sim.RateLimit
	buckets          map[string]*rate.Limiter
	servedCreates    map[token]servedCreate
	serial, revision int64
}

var (
	_ port.Port         = (*Fake)(nil)
	_ port.TagIndex     = (*Fake)(nil)
	_ port.Certificates = (*Fake)(nil)
)

// New returns an empty region.
func New(k *sim.Kernel, network Network) *Fake {
	f := &Fake{
		Region: awsfake.Region, Account: awsfake.Account,
		Timing: Timing{
			Transition: sim.Range{Min: 2 * time.Second, Max: time.Minute}, Release: sim.Range{Min: time.Second, Max: 10 * time.Second},
			Draining: sim.Range{Min: time.Minute, Max: time.Minute}, Index: sim.Range{Max: 10 * time.Second},
		},
		Quotas: Quotas{
			Networks: 50, Services: 2000, TargetGroups: 500,
			ServicesPerNetwork: 500, ListenersPerService: 2, RulesPerListener: 10, GroupsPerService: 10, TargetsPerGroup: 1000,
		},
		kernel: k, network: network, traffic: traffic.NewLog(k, api.Name),
		tags: map[string]*sim.History[map[string]string]{}, certificates: map[string]Certificate{},
		auth: map[string]*sim.History[Auth]{}, departures: map[networkDomain]departure{},
		members: map[string]*members{}, byIP: map[netip.Addr][]*target{}, passes: map[netip.Addr]time.Duration{}, servedCreates: map[token]servedCreate{},
	}
	f.networks = newTable[ServiceNetwork](f, "servicenetwork", "sn")
	f.vpcAssociations = newTable[VPCAssociation](f, "servicenetworkvpcassociation", "snva")
	f.subscriptions = newTable[Subscription](f, "accesslogsubscription", "als")
	f.associations = newTable[Association](f, "servicenetworkserviceassociation", "snsa")
	f.services = newTable[Service](f, "service", "svc")
	f.listeners = newTable[Listener](f, "listener", "listener")
	f.rules = newTable[Rule](f, "rule", "rule")
	f.groups = newTable[TargetGroup](f, "targetgroup", "tg")
	f.SetLimit(sim.RateLimit{Burst: 20, PerSecond: 20})
	return f
}

// SetLimit sizes the rate-limiting token bucket that each operation has.
func (f *Fake) SetLimit(limit sim.RateLimit) { f.limit, f.buckets = limit, map[string]*rate.Limiter{} }

// Limit returns the size of each operation's bucket.
func (f *Fake) Limit() sim.RateLimit { return f.limit }

// Revision counts the changes so far.
func (f *Fake) Revision() int64 { return f.revision }

func (f *Fake) changed(format string, args ...any) {
	f.revision++
	f.kernel.Trace(api.Name, fmt.Sprintf(format, args...))
}

// later runs the second half of a change, once its time has passed.
func (f *Fake) later(what, subject string, finish func()) {
	f.kernel.Transition(f.kernel.Draw(f.Timing.Transition), sim.Activity{What: what, Subject: subject}, finish)
}

// present is the current simulated time. Writes, and methods that are not API operations, see the state at this time.
func (f *Fake) present() time.Duration { return f.kernel.Elapsed() }

// shown is the time whose state the API read being served sees. A stale-read fault puts it in the past.
func (f *Fake) shown() time.Duration { return f.kernel.ReadTime(api) }
