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

// A Target is an address that is registered in a target group.
type Target struct {
	Address netip.AddrPort
	Status  types.TargetStatus
}

// members is one group's targets, past and present.
type members struct {
	fake    *Fake
	group   TargetGroup
	targets map[netip.AddrPort]*target
	past    map[netip.AddrPort]*sim.History[Target]
	// propagating holds a stand-in for each deregistered target until its deregistration has propagated, even if the target is no longer listed.
	propagating []*target

	// servedBy is the ARN of the service that gives the group requests, if any. departure records when the previous service stopped.
	servedBy  string
	departure departure

	meter       traffic.Meter
	measurement *sim.Timer
}

type target struct {
	Target
	members     *members
	serves      bool
	servesSince time.Duration
	// firstCheck sets the phase of the checks. next is the timer of the check that changes the status, or of the end of draining.
	firstCheck time.Duration
	next       *sim.Timer
	// routedAs is set only in a stand-in: it is how the target was routed before its deregistration.
	routedAs traffic.Routing
}

func newMembers(f *Fake) *members {
	return &members{fake: f, targets: map[netip.AddrPort]*target{}, past: map[netip.AddrPort]*sim.History[Target]{}}
}

func (m *members) sorted() []*target {
	return slices.SortedFunc(maps.Values(m.targets), func(a, b *target) int { return a.Address.Compare(b.Address) })
}

// unchecked returns the state of a group's targets if they are not checked, or "".
func unchecked(g TargetGroup) types.TargetStatus {
	switch {
	case len(g.ServiceArns) == 0:
		return types.TargetStatusUnused
	case !*g.Config.HealthCheck.Enabled:
		return types.TargetStatusUnavailable
	default:
		return ""
	}
}

// follow updates the targets after a change of the group.
func (m *members) follow(g TargetGroup) {
	for _, t := range m.targets {
		t.notePass()
	}
	before := unchecked(m.group)
	m.group = g
	for _, t := range m.sorted() {
		if t.Status != types.TargetStatusDraining && unchecked(g) != before {
			t.begin()
		}
	}
	m.remeasure()
}

func (m *members) register(address netip.AddrPort) {
	t := m.targets[address]
	if t == nil {
		t = &target{Target: Target{Address: address}, members: m, serves: m.fake.network.Serves(address)}
		m.targets[address], m.fake.byIP[address.Addr()] = t, append(m.fake.byIP[address.Addr()], t)
		if m.past[address] == nil {
			m.past[address] = &sim.History[Target]{}
		}
	} else if t.Status != types.TargetStatusDraining {
		return
	}
	m.fake.notify(Write{ARN: *m.group.Arn, Registered: address})
	t.begin()
}

func (t *target) interval() time.Duration {
	return time.Duration(*t.members.group.Config.HealthCheck.HealthCheckIntervalSeconds) * time.Second
}

// begin starts a target over. Its first check alone decides whether it is healthy.
func (t *target) begin() {
	t.notePass()
	t.next.Stop()
	f := t.members.fake
	switch status, wait := unchecked(t.members.group), f.Timing.Registration; {
	case status == "":
		wait += t.untilFirstCheck()
		t.firstCheck = f.present() + wait
		t.set(types.TargetStatusInitial)
		t.after(wait, "initial target", t.judge)
	case status == types.TargetStatusUnavailable && wait > 0:
		t.set(types.TargetStatusInitial)
		t.after(wait, "initial target", func() { t.set(status) })
	default:
		t.set(status)
	}
}

func (t *target) untilFirstCheck() time.Duration {
	f := t.members.fake
	if f.Timing.FirstCheck != nil {
		return *f.Timing.FirstCheck
	}
	return f.kernel.Draw(sim.Range{Min: time.Second, Max: t.interval()})
}

func (t *target) after(d time.Duration, what string, fn func()) {
	t.next.Stop()
	t.next = t.members.fake.kernel.Transition(d, sim.Activity{What: what, Subject: t.Address.String()}, fn)
}

// judge marks the target healthy or unhealthy, by whether something serves at its address.
func (t *target) judge() {
	if t.serves {
		t.set(types.TargetStatusHealthy)
	} else {
		t.set(types.TargetStatusUnhealthy)
	}
}

// expect sets a timer for the check that would change the status, if nothing changes until then.
func (t *target) expect() {
	check, now := t.members.group.Config.HealthCheck, t.members.fake.present()
	threshold := *check.UnhealthyThresholdCount
	switch {
	case t.Status != types.TargetStatusHealthy && t.Status != types.TargetStatusUnhealthy:
		return
	case t.serves == (t.Status == types.TargetStatusHealthy):
		t.next.Stop()
		return
	case t.serves:
		threshold = *check.HealthyThresholdCount
	}
	t.after(time.Duration(threshold)*t.interval()-(now-t.firstCheck)%t.interval(), "health check of", t.judge)
}

func (t *target) set(status types.TargetStatus) {
	m := t.members
	t.Status = status
	m.past[t.Address].Set(m.fake.present(), t.Target)
	m.fake.changed("%s: %s is %s", *m.group.Name, t.Address, status)
	m.remeasure()
}

func (t *target) drain() {
	if f := t.members.fake; t.Status != types.TargetStatusDraining {
		t.notePass()
		f.notify(Write{ARN: *t.members.group.Arn, Deregistered: t.Address})
		t.startPropagation()
		t.set(types.TargetStatusDraining)
		t.after(f.kernel.Draw(f.Timing.Draining), "draining target", t.remove)
	}
}

func (t *target) remove() {
	m, f := t.members, t.members.fake
	t.notePass()
	t.next.Stop()
	delete(m.targets, t.Address)
	f.unfile(t)
	m.past[t.Address].Delete(f.present())
	f.changed("%s: %s is gone", *m.group.Name, t.Address)
	m.remeasure()
}

// unfile removes a target from the index by IP address.
func (f *Fake) unfile(t *target) {
	ip := t.Address.Addr()
	if f.byIP[ip] = slices.DeleteFunc(f.byIP[ip], func(other *target) bool { return other == t }); len(f.byIP[ip]) == 0 {
		delete(f.byIP, ip)
	}
}

// Changed must be called after each change in what serves at an address.
func (f *Fake) Changed(ip netip.Addr) {
	for _, t := range f.byIP[ip] {
		if serves := f.network.Serves(t.Address); serves != t.serves {
			t.notePass()
			t.serves, t.servesSince = serves, f.present()
			t.expect()
			t.members.remeasure()
		}
	}
}

// Targets lists a group's targets by address, draining ones too.
func (f *Fake) Targets(g TargetGroup) []Target { return f.members[*g.Id].at(f.present()) }

func (m *members) at(moment time.Duration) (all []Target) {
	for _, address := range slices.SortedFunc(maps.Keys(m.past), netip.AddrPort.Compare) {
		if t, listed := m.past[address].At(moment); listed {
			all = append(all, t)
		}
	}
	return all
}

// RemoveTarget takes a target out at once, with no draining.
func (f *Fake) RemoveTarget(g TargetGroup, address netip.AddrPort) {
	if t := f.members[*g.Id].targets[address]; t != nil {
		t.remove()
	}
}
