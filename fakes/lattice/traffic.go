package lattice

import (
	"net/netip"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/traffic"
)

// Outages returns what lies after a time of each outage, in order of start. Only
// a group that a service uses can have one.
func (f *Fake) Outages(since time.Duration) []traffic.Outage { return f.traffic.Outages(since) }

// EverServed reports whether any group has served a request.
func (f *Fake) EverServed() bool { return f.traffic.EverServed() }

func (t *target) routing() traffic.Routing {
	switch t.Status {
	case types.TargetStatusHealthy, types.TargetStatusUnavailable:
		return traffic.Routed
	case types.TargetStatusUnhealthy:
		return traffic.FailOpen
	default:
		return traffic.Unrouted
	}
}

// routed lists the targets that get requests.
func (m *members) routed() []netip.AddrPort {
	byRouting := map[traffic.Routing][]netip.AddrPort{}
	for _, t := range m.sorted() {
		byRouting[t.routing()] = append(byRouting[t.routing()], t.Address)
	}
	if len(byRouting[traffic.Routed]) == 0 {
		return byRouting[traffic.FailOpen]
	}
	return byRouting[traffic.Routed]
}

// remeasure measures the group once the present instant's changes are made.
func (m *members) remeasure() {
	if !m.measurement.Pending() {
		m.measurement = m.fake.kernel.Transition(0, sim.Activity{What: "change of", Subject: *m.group.Name}, m.measure)
	}
}

func (m *members) measure() {
	if len(m.group.ServiceArns) == 0 {
		m.fake.traffic.Retire(&m.meter, *m.group.Name)
		return
	}
	m.fake.traffic.Measure(&m.meter, *m.group.Name, func(yield func(traffic.Routing, float64) bool) {
		for _, t := range m.targets {
			served := 0.0
			if t.serves {
				served = 1
			}
			if !yield(t.routing(), served) {
				return
			}
		}
	})
}
