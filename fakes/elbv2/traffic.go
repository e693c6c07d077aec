package elbv2

import (
	"fmt"
	"math"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// A Cause is why requests fail.
type Cause string

// The causes of an outage.
const (
	DeadTarget Cause = "deadTarget" // Some go where nothing serves.
	NoTarget   Cause = "noTarget"   // There is nowhere to send them.
)

// An Outage is a span in which requests to a group that has served can fail.
type Outage struct {
	Group string
	Cause Cause
	// Start and End are times since the world began. End is the present while
	// the outage lasts.
	Start, End time.Duration
	Ongoing    bool
	// Share is the part of all requests that failed, at worst.
	Share float64

	shares []shareChange
}

type shareChange struct {
	at    time.Duration
	share float64
}

// Outages returns what lies after a time of each outage, in order of start.
func (f *Fake) Outages(since time.Duration) []Outage {
	var all []Outage
	for _, stored := range f.outages {
		o := *stored
		if o.Start = max(o.Start, since); o.Ongoing {
			o.End = f.kernel.Elapsed()
		} else if o.End <= o.Start {
			continue
		}
		for i, c := range o.shares {
			// A share counts if it held for some time after the start.
			if last := i == len(o.shares)-1; last || o.shares[i+1].at > max(c.at, o.Start) {
				o.Share = max(o.Share, c.share)
			}
		}
		o.shares = nil
		all = append(all, o)
	}
	return all
}

// EverServed reports whether any group has served a request.
func (f *Fake) EverServed() bool { return f.served }

// A routing is how the balancer treats a target.
type routing int

const (
	unrouted routing = iota
	// failOpen targets get requests only while no target is healthy.
	failOpen
	routed
)

func (t *target) routing() routing {
	present := unrouted
	switch {
	case t.State == types.TargetHealthStateEnumHealthy || t.State == types.TargetHealthStateEnumUnavailable:
		present = routed
	case t.checked():
		present = failOpen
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
	// Whole numbers, so that the sum does not depend on map order.
	const whole = 1_000_000
	var count, failing [routed + 1]int64
	for _, t := range g.targets {
		r := t.routing()
		count[r]++
		failing[r] += int64(math.Round((1 - t.reach.Served) * whole))
	}
	g.hasServed = g.hasServed || failing[routed] < count[routed]*whole
	f.served = f.served || g.hasServed
	used := routed
	if count[routed] == 0 {
		used = failOpen
	}
	var dead, nowhere float64
	switch {
	case !g.hasServed:
	case count[used] == 0:
		nowhere = 1
	default:
		dead = float64(failing[used]) / float64(count[used]*whole)
	}
	g.deadTarget = f.extend(g, g.deadTarget, DeadTarget, dead)
	g.noTarget = f.extend(g, g.noTarget, NoTarget, nowhere)
}

// extend applies the present share of failures to a cause's latest outage.
func (f *Fake) extend(g *group, o *Outage, cause Cause, share float64) *Outage {
	now := f.kernel.Elapsed()
	switch ongoing := o != nil && o.Ongoing; {
	case share == 0 && ongoing:
		o.Ongoing, o.End = false, now
		f.kernel.Tracef(api.Name, "%s: outage (%s) ends after %s", g.Name, cause, (now - o.Start).Round(time.Millisecond))
		return o
	case share == 0 || ongoing && o.shares[len(o.shares)-1].share == share:
		return o
	case !ongoing && (o == nil || o.End < now):
		o = &Outage{Group: g.Name, Cause: cause, Start: now}
		f.outages = append(f.outages, o)
	}
	o.Ongoing, o.shares = true, append(o.shares, shareChange{now, share})
	f.kernel.Trace(api.Name, fmt.Sprintf("%s: outage (%s): %.0f%% of requests fail", g.Name, cause, 100*share))
	return o
}
