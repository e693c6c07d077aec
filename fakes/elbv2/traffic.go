package elbv2

import (
	"time"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/towtank/towtank/fakes/traffic"
)

// An Outage is a time during which a group lost requests.
type Outage = traffic.Outage

// A Cause is why it did.
type Cause = traffic.Cause

// The causes of an outage.
const (
	DeadTarget = traffic.DeadTarget
	NoTarget   = traffic.NoTarget
)

// Outages returns what lies after a time of each outage, in order of start.
func (f *Fake) Outages(since time.Duration) []Outage { return f.traffic.Outages(since) }

// EverServed reports whether any group has served a request.
func (f *Fake) EverServed() bool { return f.traffic.EverServed() }

func (t *target) routing() traffic.Routing {
	present := traffic.Unrouted
	switch {
	case t.State == types.TargetHealthStateEnumHealthy || t.State == types.TargetHealthStateEnumUnavailable:
		present = traffic.Routed
	case t.checked():
		present = traffic.FailOpen
	}
	if t.propagation.Pending() {
		return max(present, t.routedAs)
	}
	return present
}

// remeasure measures a group once the present instant's changes are made.
func (f *Fake) remeasure(g *group) {
	if !g.measurement.Pending() {
		g.measurement = f.kernel.Transition(0, g.activity(), func() { f.measure(g) })
	}
}

func (f *Fake) measure(g *group) {
	f.traffic.Measure(&g.meter, g.Name, func(yield func(traffic.Routing, float64) bool) {
		for _, t := range g.targets {
			if !yield(t.routing(), t.reach.Served) {
				return
			}
		}
	})
}
