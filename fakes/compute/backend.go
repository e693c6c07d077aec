package compute

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/traffic"
)

// Checks is the kind of health check that a backend service uses.
type Checks string

// The kinds of check. Both decide which endpoints get requests.
const (
	// Centralized checks show in the list of endpoints.
	Centralized Checks = "centralized"
	// Envoy checks do not show in that list.
	Envoy Checks = "envoy"
)

// A BackendService sends requests to the healthy endpoints of its NEGs, which are one pool.
type BackendService struct {
	Name string
	// NEGs are names. The service uses every NEG with one of these names, in any zone, even if it is created later.
	NEGs []string
	// Zones, unless empty, are the only ones whose NEGs it uses.
	Zones []string
	// DrainingTimeout is how long a detached endpoint stays listed, with no new requests.
	DrainingTimeout time.Duration
	// PropagationDelay is how long a detached endpoint gets new requests all the same, listed or not.
	PropagationDelay time.Duration
	// Checks is by default [Centralized].
	Checks Checks
	// FirstCheck is how long a new endpoint has no health. By default it is drawn from [Timing].
	FirstCheck time.Duration
	// An endpoint's state changes after Threshold checks in a row, Interval apart. The defaults, 2 and 5 s, are those that Google documents.
	Threshold int
	Interval  time.Duration
}

// Uses reports whether a NEG is among its backends, or would be if it existed.
func (s BackendService) Uses(key Key) bool {
	return slices.Contains(s.NEGs, key.Name) && (len(s.Zones) == 0 || slices.Contains(s.Zones, key.Zone))
}

type backend struct {
	BackendService
	fake   *Fake
	checks map[*endpoint]*check
	// propagating has copies of the detached endpoints that still get requests, until the detachment has propagated.
	propagating []*endpoint

	meter       traffic.Meter
	measurement *sim.Timer
}

func (f *Fake) servicePath(name string) string { return f.path("global/backendServices/" + name) }

func (f *Fake) backends(test func(*backend) bool) (all []*backend) {
	for _, b := range f.services {
		if test(b) {
			all = append(all, b)
		}
	}
	slices.SortFunc(all, func(a, b *backend) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func (f *Fake) usersOf(key Key) []*backend {
	return f.backends(func(b *backend) bool { return b.Uses(key) })
}

// drainingTimeout returns the longest timeout among the backend services that use a NEG.
func (f *Fake) drainingTimeout(key Key) (longest time.Duration) {
	for _, b := range f.usersOf(key) {
		longest = max(longest, b.DrainingTimeout)
	}
	return longest
}

// BackendServices lists the backend services by name, with their defaults filled in.
func (f *Fake) BackendServices() (all []BackendService) {
	for _, b := range f.backends(func(*backend) bool { return true }) {
		s := b.BackendService
		s.NEGs = slices.Clone(s.NEGs)
		s.Zones = slices.Clone(s.Zones)
		all = append(all, s)
	}
	return all
}

// PutBackendService creates or changes a backend service at once. The endpoints that stay in it keep their health.
func (f *Fake) PutBackendService(s BackendService) error {
	s.NEGs = slices.Clone(s.NEGs)
	s.Zones = slices.Clone(s.Zones)
	s.Checks = cmp.Or(s.Checks, Centralized)
	s.Threshold = cmp.Or(s.Threshold, 2)
	s.Interval = cmp.Or(s.Interval, 5*time.Second)
	badInput := checkName("name", s.Name)
	switch {
	case badInput != nil:
		return errors.New(badInput.message)
	case s.Checks != Centralized && s.Checks != Envoy:
		return fmt.Errorf("the checks of backend service %s must be %s or %s; this is %q", s.Name, Centralized, Envoy, s.Checks)
	case min(s.DrainingTimeout, s.PropagationDelay, s.FirstCheck, s.Interval) < 0 || s.Threshold < 0:
		return fmt.Errorf("backend service %s has a negative time or threshold", s.Name)
	}
	b := f.services[s.Name]
	if b == nil {
		b = &backend{fake: f, checks: map[*endpoint]*check{}}
		f.services[s.Name] = b
	}
	f.changed("backend service %s uses %v, with %s checks", s.Name, s.NEGs, s.Checks)
	b.update(s)
	return nil
}

// RemoveBackendService deletes a backend service at once, which frees its NEGs. Draining endpoints go on draining.
func (f *Fake) RemoveBackendService(name string) {
	if b := f.services[name]; b != nil {
		f.changed("backend service %s is deleted", name)
		s := b.BackendService
		s.NEGs = nil
		b.update(s)
		delete(f.services, name)
	}
}

func (b *backend) update(s BackendService) {
	for _, c := range b.checks {
		c.notePass()
	}
	b.BackendService = s
	for _, g := range b.fake.groupsAt(b.fake.now()) {
		used := s.Uses(g.Key)
		for _, e := range g.endpoints {
			c := b.checks[e]
			switch {
			case used && c == nil:
				e.addCheck(b)
			case !used && c != nil:
				c.drop()
			}
			if !slices.Equal(e.Healths, e.healths()) {
				e.record("shown anew for " + s.Name)
			}
		}
	}
	b.remeasure()
}
