package lattice

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/traffic"
)

// Outages returns the outages, cut to the part after a time, in order of start. Only
// a group that some rule gives requests to can have an outage.
func (f *Fake) Outages(since time.Duration) []traffic.Outage { return f.traffic.Outages(since) }

// AttributeOutages has fn say who is to blame for each later outage.
func (f *Fake) AttributeOutages(fn traffic.Attribution) { f.traffic.Attribute = fn }

// GetsRequests reports whether some rule gives a group a weight.
func (f *Fake) GetsRequests(g TargetGroup) bool { return f.members[*g.Id].servedBy != "" }

// EverServed reports whether any group has served a request.
func (f *Fake) EverServed() bool { return f.traffic.EverServed() }

func (t *target) routing() traffic.Routing {
	switch t.Status {
	case types.TargetStatusHealthy, types.TargetStatusUnavailable:
		return traffic.Routed
	case types.TargetStatusUnhealthy:
		return traffic.FailOpen
	default:
		return t.routedAs
	}
}

// startPropagation keeps requests going to a target that is being deregistered, until that has propagated.
func (t *target) startPropagation() {
	m, f, ip := t.members, t.members.fake, t.Address.Addr()
	if f.Timing.Propagation == 0 || t.routing() == traffic.Unrouted {
		return
	}
	standIn := &target{Target: Target{Address: t.Address}, members: m, serves: t.serves, routedAs: t.routing()}
	m.propagating, f.byIP[ip] = append(m.propagating, standIn), append(f.byIP[ip], standIn)
	standIn.after(f.Timing.Propagation, "propagating deregistration of", func() {
		m.propagating = slices.DeleteFunc(m.propagating, func(other *target) bool { return other == standIn })
		f.unfile(standIn)
		f.changed("%s: %s gets no more requests", *m.group.Name, t.Address)
		m.remeasure()
	})
}

// all lists the targets and the stand-ins of deregistered targets that still get requests, in no order.
func (m *members) all() []*target {
	return slices.AppendSeq(slices.Clone(m.propagating), maps.Values(m.targets))
}

// routed lists the targets that get requests.
func (m *members) routed() []netip.AddrPort {
	byRouting := map[traffic.Routing][]netip.AddrPort{}
	for _, t := range m.all() {
		byRouting[t.routing()] = append(byRouting[t.routing()], t.Address)
	}
	routed := byRouting[traffic.Routed]
	if len(routed) == 0 {
		routed = byRouting[traffic.FailOpen]
	}
	slices.SortFunc(routed, netip.AddrPort.Compare)
	return slices.Compact(routed)
}

// hasRouted reports whether a target gets requests other than by failing open.
func (m *members) hasRouted() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(m.targets)), func(t *target) bool { return t.routing() == traffic.Routed })
}

// remeasure measures the group once the present instant's changes are made.
func (m *members) remeasure() {
	if !m.measurement.Pending() {
		m.measurement = m.fake.kernel.Transition(0, sim.Activity{What: "change of", Subject: *m.group.Name}, m.measure)
	}
}

func (m *members) measure() {
	if m.servedBy == "" {
		m.fake.traffic.Retire(&m.meter, *m.group.Name)
		return
	}
	m.fake.traffic.Measure(&m.meter, *m.group.Name, func(yield func(traffic.Routing, traffic.Delivery) bool) {
		for _, t := range m.all() {
			if !yield(t.routing(), traffic.DeliveryTo(t.Address, t.serves)) {
				return
			}
		}
	})
}

// TargetsAt is [Fake.Targets] at a time since the start.
func (f *Fake) TargetsAt(g TargetGroup, at time.Duration) []Target { return f.members[*g.Id].at(at) }
