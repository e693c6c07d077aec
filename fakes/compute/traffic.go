package compute

import (
	"time"

	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/traffic"
)

// Outages returns what lies after a time of each outage, in order of start. Its group is a backend service.
func (f *Fake) Outages(since time.Duration) []traffic.Outage { return f.traffic.Outages(since) }

// EverServed reports whether any backend service has served a request.
func (f *Fake) EverServed() bool { return f.traffic.EverServed() }

// remeasure measures the backend service once the present instant's changes are made.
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
	b.fake.traffic.Measure(&b.meter, b.Name, func(yield func(traffic.Routing, float64) bool) {
		for e, c := range b.checks {
			served := 0.0
			if e.serves {
				served = 1
			}
			if c.state == Healthy && !yield(traffic.Routed, served) {
				return
			}
		}
	})
}
