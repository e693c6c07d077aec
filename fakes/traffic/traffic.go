// Package traffic measures when requests to a group of targets can fail. The fakes
// of the balancers share it, and each says how it routes.
package traffic

import (
	"iter"
	"math"
	"time"

	"github.com/towtank/towtank/fakes/sim"
)

// A Cause is why requests fail.
type Cause string

// The causes of an outage.
const (
	DeadTarget Cause = "deadTarget" // Some go where nothing serves.
	NoTarget   Cause = "noTarget"   // There is nowhere to send them.
	Blocked    Cause = "blocked"    // Some go to a target that serves, but that no rule lets them reach.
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

// A Routing is how a balancer treats a target.
type Routing int

// The routings, from the least traffic to the most.
const (
	Unrouted Routing = iota
	// FailOpen targets get requests only while none is Routed.
	FailOpen
	Routed
)

// A Log holds the outages of one balancing service.
type Log struct {
	kernel  *sim.Kernel
	actor   string
	outages []*Outage
	served  bool
}

// NewLog returns an empty log, whose lines in the trace are the actor's.
func NewLog(k *sim.Kernel, actor string) *Log { return &Log{kernel: k, actor: actor} }

// Outages returns what lies after a time of each outage, in order of start.
func (l *Log) Outages(since time.Duration) []Outage {
	var all []Outage
	for _, stored := range l.outages {
		o := *stored
		if o.Start = max(o.Start, since); o.Ongoing {
			o.End = l.kernel.Elapsed()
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
func (l *Log) EverServed() bool { return l.served }

// A Meter follows one group. The zero value is one that has never served.
type Meter struct {
	hasServed                     bool
	deadTarget, noTarget, blocked *Outage
}

// A Fate is what becomes of the requests to one target.
type Fate struct {
	// Served is the share that something would answer.
	Served float64
	// Blocked says that none of them gets that far.
	Blocked bool
}

// Measure is [Log.MeasureFates] where nothing is blocked, so that a fate is the share that is served.
func (l *Log) Measure(m *Meter, group string, targets iter.Seq2[Routing, float64]) {
	l.MeasureFates(m, group, func(yield func(Routing, Fate) bool) {
		targets(func(r Routing, served float64) bool { return yield(r, Fate{Served: served}) })
	})
}

// MeasureFates takes in a group's targets as they are now: how each is routed, and
// what becomes of its requests. A request that fails has one cause.
func (l *Log) MeasureFates(m *Meter, group string, targets iter.Seq2[Routing, Fate]) {
	// Whole numbers, so that the sum does not depend on the targets' order.
	const whole = 1_000_000
	var count, failing, barred [Routed + 1]int64
	for r, fate := range targets {
		unserved := int64(math.Round((1 - fate.Served) * whole))
		count[r]++
		failing[r] += unserved
		if fate.Blocked {
			barred[r] += whole - unserved
		}
	}
	m.hasServed = m.hasServed || failing[Routed]+barred[Routed] < count[Routed]*whole
	l.served = l.served || m.hasServed
	used := Routed
	if count[Routed] == 0 {
		used = FailOpen
	}
	var dead, nowhere, blocked float64
	switch all := float64(count[used] * whole); {
	case !m.hasServed:
	case all == 0:
		nowhere = 1
	default:
		dead, blocked = float64(failing[used])/all, float64(barred[used])/all
	}
	m.deadTarget = l.extend(group, m.deadTarget, DeadTarget, dead)
	m.noTarget = l.extend(group, m.noTarget, NoTarget, nowhere)
	m.blocked = l.extend(group, m.blocked, Blocked, blocked)
}

// Retire ends the outages of a group that gets no more requests. It must serve again before it can have another.
func (l *Log) Retire(m *Meter, group string) {
	m.hasServed = false
	l.Measure(m, group, func(func(Routing, float64) bool) {})
}

// extend applies the present share of failures to a cause's latest outage.
func (l *Log) extend(group string, o *Outage, cause Cause, share float64) *Outage {
	now := l.kernel.Elapsed()
	switch ongoing := o != nil && o.Ongoing; {
	case share == 0 && ongoing:
		o.Ongoing, o.End = false, now
		l.kernel.Tracef(l.actor, "%s: outage (%s) ends after %s", group, cause, (now - o.Start).Round(time.Millisecond))
		return o
	case share == 0 || ongoing && o.shares[len(o.shares)-1].share == share:
		return o
	case !ongoing && (o == nil || o.End < now):
		o = &Outage{Group: group, Cause: cause, Start: now}
		l.outages = append(l.outages, o)
	}
	o.Ongoing, o.shares = true, append(o.shares, shareChange{now, share})
	l.kernel.Tracef(l.actor, "%s: outage (%s): %.0f%% of requests fail", group, cause, 100*share)
	return o
}
