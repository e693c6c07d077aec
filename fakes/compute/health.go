package compute

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/towtank/towtank/fakes/sim"
)

// A HealthState is what a backend service makes of an endpoint.
type HealthState string

// The states that the fake shows. Before its first check an endpoint has none.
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

// A check is one backend service's watch on one endpoint.
type check struct {
	endpoint *endpoint
	service  *backend
	// state is empty before the first check, and once the checks have stopped.
	state HealthState
	// first sets the phase of the checks. next is the one that turns the state.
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

// addCheck starts a backend service's checks. The first alone decides whether the endpoint is healthy.
func (e *endpoint) addCheck(b *backend) {
	f, c := b.fake, &check{endpoint: e, service: b}
	e.checks, b.checks[e] = append(e.checks, c), c
	slices.SortFunc(e.checks, func(x, y *check) int { return cmp.Compare(x.service.Name, y.service.Name) })
	if e.Draining {
		return
	}
	wait := b.FirstCheck
	if wait == 0 {
		wait = f.kernel.Draw(f.Timing.FirstCheck)
	}
	c.first, c.next = f.present()+wait, f.kernel.Transition(wait, e.activity("first check of"), c.judge)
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

func (c *check) judge() {
	if c.state = Unhealthy; c.endpoint.serves {
		c.state = Healthy
	}
	c.endpoint.record(string(c.state) + " in " + c.service.Name)
	c.service.remeasure()
}

// expect sets a timer for the check that would turn the state, if nothing changes until then.
func (c *check) expect() {
	if c.state == "" {
		return
	}
	if c.next.Stop(); c.endpoint.serves != (c.state == Healthy) {
		b := c.service
		wait := time.Duration(b.Threshold)*b.Interval - c.sinceLast()
		c.next = b.fake.kernel.Transition(wait, c.endpoint.activity("health check of"), c.judge)
	}
}

func (c *check) sinceLast() time.Duration {
	return (c.service.fake.present() - c.first) % c.service.Interval
}

// notePass records the last check, if that has passed. It must come before each change of what checks would find.
func (c *check) notePass() {
	f, e := c.service.fake, c.endpoint
	if c.state == "" || !e.serves {
		return
	}
	if last, ip := f.present()-c.sinceLast(), e.Address.Addr(); last >= e.servesSince {
		f.passes[ip] = max(f.passes[ip], last)
	}
}

// Changed must follow each change in what serves at an address.
func (f *Fake) Changed(ip netip.Addr) {
	for _, e := range f.byIP[ip] {
		serves := f.network.Serves(e.Address)
		if serves == e.serves {
			continue
		}
		for _, c := range e.checks {
			c.notePass()
		}
		e.serves, e.servesSince = serves, f.present()
		for _, c := range e.checks {
			c.expect()
			c.service.remeasure()
		}
	}
}

// LastPass returns when a check of any backend service last found something serving at an address, and whether one has.
func (f *Fake) LastPass(ip netip.Addr) (at time.Duration, ever bool) {
	for _, e := range f.byIP[ip] {
		for _, c := range e.checks {
			c.notePass()
		}
	}
	at, ever = f.passes[ip]
	return at, ever
}
