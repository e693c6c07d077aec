package elbv2

import (
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/towtank/towtank/fakes/traffic"
)

// Outages returns the outages, cut to the part after a time, in order of start.
func (f *Fake) Outages(since time.Duration) []traffic.Outage { return f.traffic.Outages(since) }

// AttributeOutages sets the function that decides who is to blame for each later outage.
func (f *Fake) AttributeOutages(fn traffic.Attribution) { f.traffic.Attribute = fn }

// EverServed reports whether any group has served a request.
func (f *Fake) EverServed() bool { return f.traffic.EverServed() }

func (t *target) routing() traffic.Routing {
	if t.unhealthyDelay.Pending() {
		return traffic.Routed
	}
	return t.routingByState()
}

// routingByState is routing without [Group.UnhealthyDelay], which a deregistration does not prolong.
func (t *target) routingByState() traffic.Routing {
	present := traffic.Unrouted
	switch {
	case t.State == types.TargetHealthStateEnumHealthy || t.State == types.TargetHealthStateEnumUnavailable || t.undetected.Pending():
		present = traffic.Routed
	case t.checked():
		present = traffic.FailOpen
	}
	if t.propagation.Pending() {
		return max(present, t.routedAs)
	}
	return present
}

// BlockedChanged tells the fake that [Fake.Blocked] may answer otherwise for the
// groups with these ARNs or, if no ARN is given, for any group.
func (f *Fake) BlockedChanged(arns ...string) {
	if len(arns) == 0 {
		arns = slices.Sorted(maps.Keys(f.groups))
	}
	for _, arn := range arns {
		if g := f.groups[arn]; g != nil && len(g.targets) > 0 {
			f.remeasure(g)
		}
	}
}

// remeasure checks a group for an outage, after all changes at the current simulated time.
func (f *Fake) remeasure(g *group) {
	if !g.measurement.Pending() {
		g.measurement = f.kernel.Transition(0, g.activity(), func() { f.measure(g) })
	}
}

func (f *Fake) measure(g *group) {
	f.noteBlockedChecks(g)
	f.traffic.Measure(&g.meter, g.Name, func(yield func(traffic.Routing, traffic.Delivery) bool) {
		for _, t := range g.targets {
			routing := t.routing()
			fate := traffic.Delivery{Member: traffic.Member(t.Key), Served: t.reach.Served * (1 - t.reach.Reset)}
			fate.Blocked = f.Blocked != nil && routing != traffic.Unrouted && fate.Served > 0 && f.Blocked(g.ARN, t.Key)
			if !yield(routing, fate) {
				return
			}
		}
	})
}
