package compute

import (
	"slices"
	"time"

	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/traffic"
)

// Outages returns the outages in order of start, each clipped to the part after a time. An outage's group is a backend service.
func (f *Fake) Outages(since time.Duration) []traffic.Outage { return f.traffic.Outages(since) }

// AttributeOutages sets the function that decides who is to blame for each later outage.
func (f *Fake) AttributeOutages(fn traffic.Attribution) { f.traffic.Attribute = fn }

// EverServed reports whether any backend service has served a request.
func (f *Fake) EverServed() bool { return f.traffic.EverServed() }

// delayDetach keeps requests going to an endpoint that is being detached, until that has propagated.
func (c *check) delayDetach() {
	e := c.endpoint
	b := c.service
	f := c.service.fake
	if b.PropagationDelay == 0 || c.state != Healthy {
		return
	}
	detached := &endpoint{Endpoint: Endpoint{Address: e.Address}, serves: e.serves}
	ip := e.Address.Addr()
	detached.checks = []*check{{endpoint: detached, service: b}} // It has no state, and only tells b of changes.
	b.propagating = append(b.propagating, detached)
	f.byIP[ip] = append(f.byIP[ip], detached)
	f.kernel.Transition(b.PropagationDelay, e.activity("propagating detachment of"), func() {
		b.propagating = slices.DeleteFunc(b.propagating, func(other *endpoint) bool { return other == detached })
		f.removeFromIndex(detached)
		f.changed("%s: %s gets no more requests from %s", e.members.key, e.Address, b.Name)
		b.remeasure()
	})
}

// remeasure checks the backend service for an outage, after all changes at the current simulated time.
func (b *backend) remeasure() {
	if !b.measurement.Pending() {
		b.measurement = b.fake.kernel.Transition(0, sim.Activity{What: "change of", Subject: b.Name}, b.measure)
	}
}

// measure routes to healthy endpoints only: a backend service does not fail open.
func (b *backend) measure() {
	if len(b.NEGs) == 0 {
		b.fake.traffic.Retire(&b.meter, b.Name)
		return
	}
	routed := slices.Clone(b.propagating)
	for e, c := range b.checks {
		if c.state == Healthy {
			routed = append(routed, e)
		}
	}
	b.fake.traffic.Measure(&b.meter, b.Name, func(yield func(traffic.Routing, traffic.Delivery) bool) {
		for _, e := range routed {
			if !yield(traffic.Routed, traffic.DeliveryTo(e.Address, e.serves)) {
				return
			}
		}
	})
}
