package kube

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/fakes/sim"
)

// RestartDelay is the time from a crash to the next start.
const RestartDelay = 5 * time.Second

// A Manager runs controllers as a simulated process, the one that faults hit. Its admission hooks stay
// registered while it is down, and then follow their failure policies.
type Manager struct {
	// Namespace, if set, is the only one that the caches hold. It is read at each start, after the factory has run.
	Namespace string

	server    *Server
	factory   engine.Factory
	observers []func(Event)
	rewinds   []*rewind // One for each [sim.Rewind] fault so far.
	proxy     *Proxy    // Nil unless the controller is another process.

	// These are replaced at each start.
	process     *sim.Process
	cache       *cache
	controllers []*controller
	restart     *sim.Timer
}

// NewManager returns a manager that is not yet running. A server can have only one manager.
func NewManager(s *Server, factory engine.Factory) *Manager {
	m := &Manager{server: s, factory: factory}
	s.Observe(func(change Change) {
		if !m.Running() {
			return
		}
		if in := m.cache.informers[s.table(change.Kind)]; in != nil {
			in.send(change)
		}
	})
	s.kernel.ObserveFaults(func(fault *sim.Injection) {
		if fault.Effect == sim.Rewind {
			m.rewinds = append(m.rewinds, newRewind(s, fault))
		}
	})
	return m
}

// Watched lists the kinds that the controllers have cached since their last start.
func (m *Manager) Watched() []string {
	var kinds []string
	for t := range m.cache.informers {
		kinds = append(kinds, t.kind.Kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// Running reports whether the controllers are up.
func (m *Manager) Running() bool { return m.process.Alive() }

// Start builds and starts the controllers, unless they are running.
func (m *Manager) Start() {
	if m.Running() {
		return
	}
	k := m.server.kernel
	m.restart.Stop()
	m.process = k.NewProcess("controller")
	m.process.UnderTest = true
	m.process.OnCrash = func() {
		m.shutDown()
		m.restart = k.Transition(RestartDelay, sim.Activity{What: "controller restart"}, m.Start)
	}
	m.cache = &cache{kernel: k, process: m.process, informers: map[*table]*informer{}, trim: engine.Trimmer(nil), rewinds: m.rewinds}
	k.Trace(m.process.Name, "starts")
	if m.proxy != nil {
		m.proxy.begin(m.process)
	}
	m.process.Guard(func() {
		env := m.env()
		if err := m.assemble(m.factory(env), env.Log); err != nil {
			k.Abort(fmt.Errorf("starting the controllers: %w", err))
		}
	})
}

func (m *Manager) assemble(declared []engine.Controller, log logr.Logger) error {
	s := m.server
	s.hooks, s.hookHost = nil, m.process
	m.cache.namespace = m.Namespace
	m.cache.declared, m.cache.trim = declared, engine.Trimmer(declared)
	// Handlers may use any controller's index, and wake any controller.
	for _, d := range declared {
		m.controllers = append(m.controllers, newController(s.kernel, m.process, log, d))
		s.hooks = append(s.hooks, d.Hooks...)
		for _, x := range d.Indexes {
			t, err := s.watchable(x.Object)
			if err != nil {
				return fmt.Errorf("index %s of %s: %w", x.Field, d.Name, err)
			}
			m.cache.informer(t).addIndex(x.Field, x.Extract)
		}
	}
	for _, c := range m.controllers {
		for _, w := range c.Watches {
			t, err := s.watchable(w.Object)
			if err != nil {
				return fmt.Errorf("a watch of %s: %w", c.Name, err)
			}
			in := m.cache.informer(t)
			in.listeners = append(in.listeners, func(change Change) { c.handle(w, change, false) })
			for _, key := range slices.SortedFunc(maps.Keys(in.objects), compareKeys) {
				c.handle(w, Change{Kind: t.kind, New: in.objects[key]}, true)
			}
		}
		for _, key := range c.Start {
			c.queue.Add(key)
		}
	}
	return nil
}

// Stop ends the controllers until the next [Manager.Start].
func (m *Manager) Stop() {
	m.restart.Stop()
	if m.Running() {
		m.server.kernel.Trace(m.process.Name, "stops")
		m.process.Kill()
		m.shutDown()
	}
}

// Crash kills running controllers. They start again after [RestartDelay].
func (m *Manager) Crash() {
	if m.Running() {
		m.process.Crash()
	}
}

func (m *Manager) shutDown() {
	for _, in := range m.cache.informers {
		in.stop()
	}
	for _, c := range m.controllers {
		c.queue.ShutDown()
	}
	m.controllers = nil
	if m.proxy != nil {
		m.proxy.starting.End()
	}
}

// A Retry is a key whose last reconcile failed.
type Retry struct {
	Controller string
	Key        types.NamespacedName
	Err        error
	// ByTimer says that the reconcile returned no error, and reported Err to [engine.Env.Retrying].
	ByTimer bool
}

// Retries lists the keys that wait for, or are in, a retry.
func (m *Manager) Retries() []Retry {
	var all []Retry
	for _, c := range m.controllers {
		byKey := func(a, b reconcile.Request) int { return compareKeys(a.NamespacedName, b.NamespacedName) }
		for _, key := range slices.SortedFunc(maps.Keys(c.failing), byKey) {
			all = append(all, c.failing[key])
		}
	}
	return all
}
