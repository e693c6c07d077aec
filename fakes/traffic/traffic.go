// Package traffic measures when requests to a group of targets can fail. The fakes
// of the balancers share it, and each says how it routes.
package traffic

import (
	"cmp"
	"iter"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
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

// A Blame says who brought an outage about.
type Blame string

// Who can be blamed.
const (
	Manifests  Blame = "manifests"  // What the user applied, or how the user's pods behave.
	Cloud      Blame = "cloud"      // A lost machine or node, or a change made there from outside.
	Fault      Blame = "fault"      // An injected fault, or a controller that was stopped.
	Controller Blame = "controller" // What the controller did, or did too late.
)

// A Member is a load balancer's target: an address or an instance, with a port.
type Member struct {
	ID   string
	Port int32
}

// MemberAt returns the member that has an address.
func MemberAt(address netip.AddrPort) Member {
	return Member{ID: address.Addr().String(), Port: int32(address.Port())}
}

func (m Member) String() string { return net.JoinHostPort(m.ID, strconv.Itoa(int(m.Port))) }

// Compare orders members by id, then port.
func (m Member) Compare(other Member) int {
	return cmp.Or(cmp.Compare(m.ID, other.ID), cmp.Compare(m.Port, other.Port))
}

// An Attribution finds who is to blame for an outage that is beginning. It is given the members whose requests fail, in order.
type Attribution func(group string, cause Cause, failing []Member) Blame

// An Outage is a span in which requests to a group that has served can fail.
type Outage struct {
	Group string
	Cause Cause
	// Blame is empty unless the log has an [Attribution].
	Blame Blame
	// Start and End are times since the simulation began. End is the present while
	// the outage lasts.
	Start, End time.Duration
	Ongoing    bool
	// Share is the part of all requests that failed, at the peak.
	Share float64
	// PeakSeconds is for how long it was at that share, in all.
	PeakSeconds float64
	// TotalSeconds is the integral of the share over time: how many seconds' worth of all of the group's requests failed.
	TotalSeconds float64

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
	// Attribute may be nil.
	Attribute Attribution

	kernel  *sim.Kernel
	actor   string
	outages []*Outage
	served  bool
}

// NewLog returns an empty log, whose trace lines are labelled with actor.
func NewLog(k *sim.Kernel, actor string) *Log { return &Log{kernel: k, actor: actor} }

// Outages returns the outages in order of start, each clipped to the part after a time.
func (l *Log) Outages(since time.Duration) []Outage {
	var all []Outage
	for _, stored := range l.outages {
		o := *stored
		o.Start = max(o.Start, since)
		if o.Ongoing {
			o.End = l.kernel.Elapsed()
		} else if o.End <= o.Start {
			continue
		}
		all = append(all, o.summarized())
	}
	return all
}

// EverServed reports whether any group has served a request.
func (l *Log) EverServed() bool { return l.served }

// A Meter tracks the outages of one group. The zero value is a group that has never served.
type Meter struct {
	hasServed                     bool
	deadTarget, noTarget, blocked *Outage
}

// HasServed reports whether the group has answered a request. Only then can it have an outage.
func (m *Meter) HasServed() bool { return m.hasServed }

// Inherit is for a group that takes over the traffic of another group. It can have an outage without serving first.
func (m *Meter) Inherit() { m.hasServed = true }

// A Delivery is what becomes of the requests to one target.
type Delivery struct {
	// Member may be left out if all the requests are answered.
	Member Member
	// Served is the share that something would answer.
	Served float64
	// Blocked says that no request reaches the target.
	Blocked bool
}

// DeliveryTo describes the requests to an address that nothing blocks.
func DeliveryTo(address netip.AddrPort, serves bool) Delivery {
	if serves {
		return Delivery{Served: 1}
	}
	return Delivery{Member: MemberAt(address)}
}

func (d Delivery) failsFor(cause Cause) bool {
	return cause == DeadTarget && d.Served < 1 || cause == Blocked && d.Blocked
}

// Measure takes in a group's targets as they are now: how each is routed, and
// what becomes of its requests. A request that fails has one cause.
func (l *Log) Measure(m *Meter, group string, targets iter.Seq2[Routing, Delivery]) {
	// Whole numbers, so that the sum does not depend on the targets' order.
	const whole = 1_000_000
	var count, failing, unreachable [Routed + 1]int64
	for r, delivery := range targets {
		unserved := int64(math.Round((1 - delivery.Served) * whole))
		count[r]++
		failing[r] += unserved
		if delivery.Blocked {
			unreachable[r] += whole - unserved
		}
	}
	m.hasServed = m.hasServed || failing[Routed]+unreachable[Routed] < count[Routed]*whole
	l.served = l.served || m.hasServed
	used := Routed
	if count[Routed] == 0 {
		used = FailOpen
	}
	var dead, nowhere, blocked float64
	all := float64(count[used] * whole)
	switch {
	case !m.hasServed:
	case all == 0:
		nowhere = 1
	default:
		dead = float64(failing[used]) / all
		blocked = float64(unreachable[used]) / all
	}
	earlier := len(l.outages)
	m.deadTarget = l.extend(group, m.deadTarget, DeadTarget, dead)
	m.noTarget = l.extend(group, m.noTarget, NoTarget, nowhere)
	m.blocked = l.extend(group, m.blocked, Blocked, blocked)
	for _, o := range l.outages[earlier:] {
		l.attribute(o, used, targets)
	}
}

func (l *Log) attribute(o *Outage, used Routing, targets iter.Seq2[Routing, Delivery]) {
	if l.Attribute == nil {
		return
	}
	var failing []Member
	for r, delivery := range targets {
		if r == used && delivery.failsFor(o.Cause) {
			failing = append(failing, delivery.Member)
		}
	}
	slices.SortFunc(failing, Member.Compare)
	o.Blame = l.Attribute(o.Group, o.Cause, failing)
}

// Retire ends the outages of a group that gets no more requests. It must serve again before it can have another outage.
func (l *Log) Retire(m *Meter, group string) {
	m.hasServed = false
	l.Measure(m, group, func(func(Routing, Delivery) bool) {})
}

// RecordGap adds an outage that shows only at its end: since a time, requests have had nowhere to go.
func (l *Log) RecordGap(group string, since time.Duration) {
	now := l.kernel.Elapsed()
	o := &Outage{Group: group, Cause: NoTarget, Start: since, End: now, shares: []shareChange{{since, 1}}}
	if l.Attribute != nil {
		o.Blame = l.Attribute(group, NoTarget, nil)
	}
	at, _ := slices.BinarySearchFunc(l.outages, since+1, func(o *Outage, start time.Duration) int { return cmp.Compare(o.Start, start) })
	l.outages = slices.Insert(l.outages, at, o)
	l.traceEnd(o)
}

// extend applies the present share of failures to a cause's latest outage.
func (l *Log) extend(group string, o *Outage, cause Cause, share float64) *Outage {
	now := l.kernel.Elapsed()
	ongoing := o != nil && o.Ongoing
	switch {
	case share == 0 && ongoing:
		o.Ongoing = false
		o.End = now
		l.traceEnd(o)
		return o
	case share == 0 || ongoing && o.shares[len(o.shares)-1].share == share:
		return o
	case !ongoing && (o == nil || o.End < now):
		o = &Outage{Group: group, Cause: cause, Start: now}
		l.outages = append(l.outages, o)
	}
	o.Ongoing = true
	o.shares = append(o.shares, shareChange{now, share})
	l.kernel.Tracef(l.actor, "%s: outage (%s): %s of requests fail", group, cause, Percent(share))
	return o
}
