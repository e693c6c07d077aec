package compute

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/towtank/towtank/fakes/sim"
)

// A HealthState is the result of a backend service's checks of an endpoint.
type HealthState string

// The states that the fake shows. Before its first check an endpoint has no state.
const (
	Healthy   HealthState = "HEALTHY"
	Unhealthy HealthState = "UNHEALTHY"
	Draining  HealthState = "DRAINING"
)

// A Health is the state of an endpoint in one backend service.
type Health struct {
	BackendService string
	State          HealthState
}

// A check is one backend service's health check of one endpoint.
type check struct {
	endpoint *endpoint
	service  *backend
	// state is empty before the first check, and once the checks have stopped.
	state HealthState
	// first is the time of the first check; the others follow at each interval. next is the check that will change the state.
	first time.Duration
	next  *sim.Timer
}

func (e *endpoint) healths() (all []Health) {
	for _, c := range e.checks {
		state := c.state
		if e.Draining {
			state = Draining
		}
		if state != "" && c.service.Checks == Centralized {
			all = append(all, Health{c.service.Name, state})
		}
	}
	return all
}

// addCheck starts a backend service's checks. The first check alone decides whether the endpoint is healthy.
func (e *endpoint) addCheck(b *backend) {
	f := b.fake
	c := &check{endpoint: e, service: b}
	e.checks = append(e.checks, c)
	b.checks[e] = c
	slices.SortFunc(e.checks, func(x, y *check) int { return cmp.Compare(x.service.Name, y.service.Name) })
	if e.Draining {
		return
	}
	wait := b.FirstCheck
	if wait == 0 {
		wait = f.kernel.Draw(f.Timing.FirstCheck)
	}
	c.first = f.now() + wait
	c.next = f.kernel.Transition(wait, e.activity("first check of"), c.run)
}

func (e *endpoint) dropChecks() {
	for len(e.checks) > 0 {
		e.checks[0].drop()
	}
}

func (c *check) drop() {
	c.stop()
	delete(c.service.checks, c.endpoint)
	c.endpoint.checks = slices.DeleteFunc(c.endpoint.checks, func(other *check) bool { return other == c })
}

// stop ends the checks, and so the endpoint's traffic.
func (c *check) stop() {
	c.notePass()
	c.next.Stop()
	c.state = ""
	c.service.remeasure()
}

func (c *check) run() {
	c.state = Unhealthy
	if c.endpoint.serves {
		c.state = Healthy
	}
	c.endpoint.record(string(c.state) + " in " + c.service.Name)
	c.service.remeasure()
}

// scheduleNext sets a timer for the check that would change the state, if nothing else changes until then.
func (c *check) scheduleNext() {
	if c.state == "" {
		return
	}
	c.next.Stop()
	if c.endpoint.serves != (c.state == Healthy) {
		b := c.service
		wait := time.Duration(b.Threshold)*b.Interval - c.sinceLast()
		c.next = b.fake.kernel.Transition(wait, c.endpoint.activity("health check of"), c.run)
	}
}

func (c *check) sinceLast() time.Duration {
	return (c.service.fake.now() - c.first) % c.service.Interval
}

// notePass records the time of the last check, if that check passed. Call it before any change to what a check would find.
func (c *check) notePass() {
	f := c.service.fake
	e := c.endpoint
	if c.state == "" || !e.serves {
		return
	}
	last := f.now() - c.sinceLast()
	if last >= e.servesSince {
		ip := e.Address.Addr()
		f.lastPassed[ip] = max(f.lastPassed[ip], last)
	}
}

// Changed must be called after each change in what serves at an address.
func (f *Fake) Changed(ip netip.Addr) {
	for _, e := range f.byIP[ip] {
		serves := f.network.Serves(e.Address)
		if serves == e.serves {
			continue
		}
		for _, c := range e.checks {
			c.notePass()
		}
		e.serves = serves
		e.servesSince = f.now()
		for _, c := range e.checks {
			c.scheduleNext()
			c.service.remeasure()
		}
	}
}

// LastPass returns when a check of any backend service last found something serving at an address, and whether any check ever has.
func (f *Fake) LastPass(ip netip.Addr) (at time.Duration, ever bool) {
	for _, e := range f.byIP[ip] {
		for _, c := range e.checks {
			c.notePass()
		}
	}
	at, ever = f.lastPassed[ip]
	return at, ever
}
