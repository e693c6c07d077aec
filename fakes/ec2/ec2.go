// Package ec2 models VPCs, subnets, instances, security groups and network
// interfaces in memory, behind the SDK's own method signatures.
//
// Interfaces attach and detach over seconds, trunks take branches, and both run
// into the limits of their instance, their subnet and the account. Reads of
// interfaces and of rules lag by [Fake.ReadLag]; writes always see the present.
// Instances change state at once, and any name can be an id.
//
// Security groups have inbound rules only, which have no ids. A parameter or a
// filter that is not modelled fails with [errors.ErrUnsupported].
package ec2

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	port "github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/fakes/internal/awsfake"
	"github.com/towtank/towtank/fakes/sim"
)

var api = awsfake.NewAPI(port.API, "InternalError", "RequestLimitExceeded", awsfake.Error)

// Quotas are the limits of an account that AWS raises on request.
type Quotas struct {
	Interfaces, GroupsPerInterface int
	// RulesPerGroup bounds a group's inbound rules for IPv4, and those for IPv6.
	RulesPerGroup int
}

// A Fake is EC2 in one account and region.
type Fake struct {
	// Account owns the interfaces and the groups.
	Account string
	// ReadLag is the age of the interfaces and rules that a read shows to the controller
	// under test, drawn for each request. It is zero by default.
	ReadLag sim.Range

	kernel     *sim.Kernel
	quotas     Quotas
	vpcs       store[VPC]
	subnets    store[Subnet]
	instances  store[Instance]
	groups     store[SecurityGroup]
	rules      store[[]Rule] // By group, in order.
	interfaces interfaceStore
	addresses  addressIndex
	types      map[string]InstanceType
	pools      []*pool  // One per subnet, oldest first.
	disrupted  []string // Zones.
	serial     int64
	revision   int64

	propagation   *sim.Timer
	ruleObservers []func(old, current *Rule)

	describeLimit sim.RateLimit
	limits        map[string]sim.RateLimit // By action, where it was set.
	buckets       map[string]*rate.Limiter
	tokens        map[token]servedRequest
}

var (
	_ port.Port           = (*Fake)(nil)
	_ port.SecurityGroups = (*Fake)(nil)
)

// UsualReadLag is the read lag that the real service is assumed to have.
func UsualReadLag() sim.Range { return sim.Range{Max: 5 * time.Second} }

// New returns an empty region.
func New(k *sim.Kernel) *Fake {
	f := &Fake{
		Account: awsfake.Account, quotas: Quotas{Interfaces: 5000, GroupsPerInterface: 5, RulesPerGroup: 60},
		kernel: k, vpcs: store[VPC]{}, subnets: store[Subnet]{}, instances: store[Instance]{}, groups: store[SecurityGroup]{},
		rules: store[[]Rule]{}, interfaces: newInterfaceStore(), addresses: newAddressIndex(),
		types: map[string]InstanceType{}, limits: map[string]sim.RateLimit{}, tokens: map[token]servedRequest{},
	}
	f.SetDescribeLimit(sim.RateLimit{Burst: 100, PerSecond: 20})
	return f
}

// Quotas returns the account's quotas.
func (f *Fake) Quotas() Quotas { return f.quotas }

// SetQuotas changes the account's quotas. Resources that exceed the new quotas stay.
func (f *Fake) SetQuotas(q Quotas) {
	f.quotas = q
	f.changed("the quotas are %d interfaces, with %d groups each, of %d rules", q.Interfaces, q.GroupsPerInterface, q.RulesPerGroup)
}

// Revision counts the changes so far.
func (f *Fake) Revision() int64 { return f.revision }

// changed counts a change, and describes it in the trace.
func (f *Fake) changed(format string, args ...any) {
	f.revision++
	f.kernel.Trace(api.Name, fmt.Sprintf(format, args...))
}

// propagate keeps the simulation from counting as settled until no read can still show the state before a change.
func (f *Fake) propagate(id string) {
	if f.ReadLag.Max > 0 {
		f.propagation.Stop()
		f.propagation = f.kernel.Transition(f.ReadLag.Max+api.Latency.Max, sim.Activity{What: "propagation of a change of", Subject: id}, func() {})
	}
}

// newID returns an id that sorts after all earlier ones.
func (f *Fake) newID(prefix string) string {
	f.serial++
	return fmt.Sprintf("%s-%017x", prefix, f.serial)
}

// A store keeps the history of each resource of one type, by id.
type store[T any] map[string]*sim.History[T]

func (s store[T]) put(now time.Duration, id string, value T) {
	if s[id] == nil {
		s[id] = &sim.History[T]{}
	}
	s[id].Set(now, value)
}

func (s store[T]) all(at time.Duration) []T { return s.some(at, maps.Keys(s)) }

// some returns the resources with these ids that exist at a time, sorted by id.
func (s store[T]) some(at time.Duration, ids iter.Seq[string]) []T {
	var values []T
	for _, id := range slices.Sorted(ids) {
		if value, exists := s[id].At(at); exists {
			values = append(values, value)
		}
	}
	return values
}
