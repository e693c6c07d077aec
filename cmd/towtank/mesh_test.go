package main

import (
	"context"
	"net/http/httptest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/wire"
)

// A mesh is fake Lattice over HTTP. It is served from this process, as the
// transitions of `towtank serve` take up to a minute each.
type mesh struct {
	url  string
	wall *sim.Wall
	// fake is only to be used through look.
	fake *lattice.Fake
}

// serveMesh starts with the service network "mesh".
func serveMesh() mesh {
	k := sim.New(sim.Options{Seed: 1, Start: time.Now()})
	m := mesh{wall: sim.NewWall(k), fake: lattice.New(k, lattice.Everywhere{})}
	brief := sim.Range{Min: 100 * time.Millisecond, Max: 200 * time.Millisecond}
	m.fake.Timing = lattice.Timing{Transition: brief, Release: brief, Draining: brief, Index: brief}
	Expect(m.fake.PutServiceNetwork("mesh", simVPC)).To(Succeed())
	running, stop := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() { stopped <- m.wall.Run(running) }()
	server := httptest.NewServer(wire.NewHandler(m.wall, wire.Fakes{Lattice: m.fake}))
	DeferCleanup(func() {
		stop()
		Expect(<-stopped).To(Succeed())
		server.Close()
		k.Close()
	})
	m.url = server.URL
	return m
}

// flag leads a controller here, and leaves it the served cloud for the other services.
func (m mesh) flag() string {
	return "--aws-api-endpoints=vpc-lattice=" + m.url + ",tagging=" + m.url + ",acm=" + m.url
}

// look returns a function that reads the fake on its own goroutine.
func look[T any](m mesh, read func(*lattice.Fake) T) func() T {
	return func() (seen T) {
		Expect(m.wall.Do(ctx, func() { seen = read(m.fake) })).To(Succeed())
		return seen
	}
}

// resources lists the ARNs of the services and the target groups.
func (m mesh) resources() []string {
	return look(m, func(f *lattice.Fake) (arns []string) {
		for _, s := range f.Services() {
			arns = append(arns, *s.Arn)
		}
		for _, g := range f.TargetGroups() {
			arns = append(arns, *g.Arn)
		}
		return arns
	})()
}

// reached returns a function that lists the addresses to which a service sends a request.
func (m mesh) reached(service string, port int32, path string) func() []string {
	return look(m, func(f *lattice.Fake) (addresses []string) {
		fate, _ := f.Route(service, lattice.Request{Port: port, Method: "GET", Path: path}) // Without a listener it reaches none.
		for _, target := range fate.Targets {
			addresses = append(addresses, target.Addr().String())
		}
		return addresses
	})
}

// tags returns a function that reads those of a service.
func (m mesh) tags(service string) func() map[string]string {
	return look(m, func(f *lattice.Fake) map[string]string {
		if s, exists := f.ServiceNamed(service); exists {
			return f.Tags(*s.Arn)
		}
		return nil
	})
}
