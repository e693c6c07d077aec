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

// An Endpoint is a member of a NEG.
type Endpoint struct {
	Address netip.AddrPort
	// Draining is set from when a detachment takes effect until the endpoint is gone.
	Draining bool
	// Healths are those that a list shows, by the name of the backend service.
	Healths []Health
}

// cursor sorts as addresses do.
func (e Endpoint) cursor() string {
	return fmt.Sprintf("%x%04x", e.Address.Addr().AsSlice(), e.Address.Port())
}

// members is one NEG's endpoints, past and present.
type members struct {
	fake      *Fake
	key       Key
	endpoints []*endpoint // By address.
	past      map[netip.AddrPort]*sim.History[Endpoint]
}

type endpoint struct {
	Endpoint
	members     *members
	serves      bool
	servesSince time.Duration
	checks      []*check // By the name of the backend service.

	drained *sim.Timer
	// detachments wait for the draining to end.
	detachments []*operation
}

func newMembers(f *Fake, key Key) *members {
	return &members{fake: f, key: key, past: map[netip.AddrPort]*sim.History[Endpoint]{}}
}

func (m *members) place(address netip.AddrPort) (int, bool) {
	return slices.BinarySearchFunc(m.endpoints, address, func(e *endpoint, address netip.AddrPort) int { return e.Address.Compare(address) })
}

func (m *members) find(address netip.AddrPort) *endpoint {
	if i, found := m.place(address); found {
		return m.endpoints[i]
	}
	return nil
}

// at lists the endpoints of a moment, in order. Their healths are not copies.
func (m *members) at(moment time.Duration) []Endpoint {
	all := make([]Endpoint, 0, len(m.endpoints))
	if moment == m.fake.present() {
		for _, e := range m.endpoints {
			all = append(all, e.Endpoint)
		}
		return all
	}
	for _, address := range slices.SortedFunc(maps.Keys(m.past), netip.AddrPort.Compare) {
		if e, listed := m.past[address].At(moment); listed {
			all = append(all, e)
		}
	}
	return all
}

func (m *members) sizeAt(moment time.Duration) int {
	if moment == m.fake.present() {
		return len(m.endpoints)
	}
	return len(m.at(moment))
}

func (m *members) attach(address netip.AddrPort) {
	f, e := m.fake, m.find(address)
	switch {
	case e == nil:
		e = &endpoint{Endpoint: Endpoint{Address: address}, members: m, serves: f.network.Serves(address)}
		i, _ := m.place(address)
		m.endpoints, f.byIP[address.Addr()] = slices.Insert(m.endpoints, i, e), append(f.byIP[address.Addr()], e)
		if m.past[address] == nil {
			m.past[address] = &sim.History[Endpoint]{}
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

// record must follow each change of the endpoint or its checks.
func (e *endpoint) record(what string) {
	m := e.members
	e.Healths = e.healths()
	m.past[e.Address].Set(m.fake.present(), e.Endpoint)
	m.fake.changed("%s: %s is %s", m.key, e.Address, what)
}

func (e *endpoint) activity(what string) sim.Activity {
	return sim.Activity{What: what, Subject: e.Address.String()}
}

func (e *endpoint) detach(o *operation, timeout time.Duration) {
	for _, c := range e.checks {
		c.castShadow()
	}
	if !e.Draining && timeout == 0 {
		e.remove()
		return
	}
	o.awaited++
	if e.detachments = append(e.detachments, o); e.Draining {
		return
	}
	for _, c := range e.checks {
		c.stop()
	}
	e.Draining, e.drained = true, e.members.fake.kernel.Transition(timeout, e.activity("draining endpoint"), e.remove)
	e.record("draining")
}

func (e *endpoint) endDraining() {
	e.drained.Stop()
	for _, o := range e.detachments {
		if o.awaited--; o.awaited == 0 {
			e.members.fake.finish(o)
		}
	}
	e.Draining, e.detachments = false, nil
}

func (e *endpoint) remove() {
	m, f := e.members, e.members.fake
	e.dropChecks()
	i, _ := m.place(e.Address)
	m.endpoints = slices.Delete(m.endpoints, i, i+1)
	f.unfile(e)
	m.past[e.Address].Delete(f.present())
	f.changed("%s: %s is gone", m.key, e.Address)
	e.endDraining()
}

func (f *Fake) unfile(e *endpoint) {
	ip := e.Address.Addr()
	if f.byIP[ip] = slices.DeleteFunc(f.byIP[ip], func(other *endpoint) bool { return other == e }); len(f.byIP[ip]) == 0 {
		delete(f.byIP, ip)
	}
}

// Endpoints lists a NEG's in order, draining ones too. A NEG that does not exist has none.
func (f *Fake) Endpoints(key Key) []Endpoint {
	g, exists := f.groups[key]
	if !exists {
		return nil
	}
	all := g.at(f.present())
	for i := range all {
		all[i].Healths = slices.Clone(all[i].Healths)
	}
	return all
}

// PutEndpoint attaches an IPv4 endpoint at once, whatever the quota and the subnets.
func (f *Fake) PutEndpoint(key Key, address netip.AddrPort) error {
	g, refused := f.findGroup(key, f.present())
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
