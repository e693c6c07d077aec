package compute

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/towtank/towtank/fakes/sim"
)

// An Endpoint is an address and port in a NEG.
type Endpoint struct {
	Address netip.AddrPort
	// Draining is set from when a detachment takes effect until the endpoint is gone.
	Draining bool
	// Healths are the states that ListNetworkEndpoints shows, sorted by the name of the backend service.
	Healths []Health
}

// cursor returns the endpoint's key for paging, which sorts in address order.
func (e Endpoint) cursor() string {
	return fmt.Sprintf("%x%04x", e.Address.Addr().AsSlice(), e.Address.Port())
}

// members is one NEG's endpoints, past and present.
type members struct {
	fake      *Fake
	key       Key
	endpoints []*endpoint // By address.
	history   map[netip.AddrPort]*sim.History[Endpoint]
}

type endpoint struct {
	Endpoint
	members     *members
	serves      bool
	servesSince time.Duration
	checks      []*check // By the name of the backend service.

	// drained fires when the draining ends.
	drained *sim.Timer
	// detachments wait for the draining to end.
	detachments []*operation
}

func newMembers(f *Fake, key Key) *members {
	return &members{fake: f, key: key, history: map[netip.AddrPort]*sim.History[Endpoint]{}}
}

func (m *members) search(address netip.AddrPort) (int, bool) {
	return slices.BinarySearchFunc(m.endpoints, address, func(e *endpoint, address netip.AddrPort) int { return e.Address.Compare(address) })
}

func (m *members) find(address netip.AddrPort) *endpoint {
	if i, found := m.search(address); found {
		return m.endpoints[i]
	}
	return nil
}

// at lists the endpoints of a moment, in order. Their Healths are shared, not copied.
func (m *members) at(moment time.Duration) []Endpoint {
	all := make([]Endpoint, 0, len(m.endpoints))
	if moment == m.fake.now() {
		for _, e := range m.endpoints {
			all = append(all, e.Endpoint)
		}
		return all
	}
	for _, address := range slices.SortedFunc(maps.Keys(m.history), netip.AddrPort.Compare) {
		if e, listed := m.history[address].At(moment); listed {
			all = append(all, e)
		}
	}
	return all
}

func (m *members) sizeAt(moment time.Duration) int {
	if moment == m.fake.now() {
		return len(m.endpoints)
	}
	return len(m.at(moment))
}

func (m *members) attach(address netip.AddrPort) {
	f := m.fake
	e := m.find(address)
	switch {
	case e == nil:
		e = &endpoint{Endpoint: Endpoint{Address: address}, members: m, serves: f.network.Serves(address)}
		i, _ := m.search(address)
		m.endpoints = slices.Insert(m.endpoints, i, e)
		f.byIP[address.Addr()] = append(f.byIP[address.Addr()], e)
		if m.history[address] == nil {
			m.history[address] = &sim.History[Endpoint]{}
		}
	case e.Draining:
		e.dropChecks()
		e.endDraining()
	default:
		return
	}
	for _, b := range f.usersOf(m.key) {
		e.addCheck(b)
	}
	e.record("attached")
}

// record updates the endpoint's history and the trace. Call it after each change of the endpoint or its checks.
func (e *endpoint) record(what string) {
	m := e.members
	e.Healths = e.healths()
	m.history[e.Address].Set(m.fake.now(), e.Endpoint)
	m.fake.changed("%s: %s is %s", m.key, e.Address, what)
}

func (e *endpoint) activity(what string) sim.Activity {
	return sim.Activity{What: what, Subject: e.Address.String()}
}

func (e *endpoint) detach(o *operation, timeout time.Duration) {
	for _, c := range e.checks {
		c.delayDetach()
	}
	if !e.Draining && timeout == 0 {
		e.remove()
		return
	}
	o.draining++
	e.detachments = append(e.detachments, o)
	if e.Draining {
		return
	}
	for _, c := range e.checks {
		c.stop()
	}
	e.Draining = true
	e.drained = e.members.fake.kernel.Transition(timeout, e.activity("draining endpoint"), e.remove)
	e.record("draining")
}

func (e *endpoint) endDraining() {
	e.drained.Stop()
	for _, o := range e.detachments {
		o.draining--
		if o.draining == 0 {
			e.members.fake.finish(o)
		}
	}
	e.Draining = false
	e.detachments = nil
}

func (e *endpoint) remove() {
	m := e.members
	f := e.members.fake
	e.dropChecks()
	i, _ := m.search(e.Address)
	m.endpoints = slices.Delete(m.endpoints, i, i+1)
	f.removeFromIndex(e)
	m.history[e.Address].Delete(f.now())
	f.changed("%s: %s is gone", m.key, e.Address)
	e.endDraining()
}

func (f *Fake) removeFromIndex(e *endpoint) {
	ip := e.Address.Addr()
	f.byIP[ip] = slices.DeleteFunc(f.byIP[ip], func(other *endpoint) bool { return other == e })
	if len(f.byIP[ip]) == 0 {
		delete(f.byIP, ip)
	}
}

// EndpointsAt is [Fake.Endpoints] at a time since the start. The caller must not change the result.
func (f *Fake) EndpointsAt(key Key, at time.Duration) []Endpoint {
	g, exists := f.groups[key]
	if !exists {
		return nil
	}
	return g.at(at)
}

// Endpoints lists a NEG's endpoints in order, draining ones too. The list is empty if the NEG does not exist.
func (f *Fake) Endpoints(key Key) []Endpoint {
	all := f.EndpointsAt(key, f.now())
	for i := range all {
		all[i].Healths = slices.Clone(all[i].Healths)
	}
	return all
}

// PutEndpoint attaches an IPv4 endpoint at once, whatever the quota and the subnets.
func (f *Fake) PutEndpoint(key Key, address netip.AddrPort) error {
	g, refused := f.findGroup(key, f.now())
	switch {
	case refused != nil:
		return errors.New(refused.message)
	case !address.Addr().Is4() || address.Port() == 0:
		return fmt.Errorf("an endpoint of %s needs an IPv4 address and a port; this is %s", key, address)
	default:
		g.attach(address)
		return nil
	}
}

// RemoveEndpoint takes an endpoint out at once, with no draining.
func (f *Fake) RemoveEndpoint(key Key, address netip.AddrPort) {
	if g, exists := f.groups[key]; exists && g.find(address) != nil {
		g.find(address).remove()
	}
}
