package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/lattice"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/fakes/kube"
	latticefake "github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/wire"
	"github.com/towtank/towtank/scenarios/internal/domains/common"
	"github.com/towtank/towtank/scenarios/internal/live"
	"github.com/towtank/towtank/scenarios/internal/record"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// An environment is that of a live run: a real API server, the controller's process,
// and a world of workload models and a fake cloud on the wall clock.
type environment struct {
	// config leads to the API server by way of the world, so that the workload models see each write.
	config *rest.Config

	world   *world.World
	wall    *sim.Wall
	sandbox *live.Sandbox
	proxy   *kube.Proxy
}

// controllerSettings are the defaults, but for what describes the environment.
func controllerSettings() setup.Settings {
	s := setup.Defaults()
	s.Controllers = []string{lattice.Name}
	s.ClusterName = record.ClusterName
	s.VPCID = record.ClusterVPC
	// The suite's Gateways have many names, and its client's VPC can be in only one network.
	s.Lattice.DefaultNetwork = "conformance"
	s.Lattice.NetworkOverride = true
	return s
}

// quickTiming makes Lattice fit the suite's limit of 30 s for a route to serve. Each state is still passed through.
func quickTiming() latticefake.Timing {
	short := sim.Range{Min: 50 * time.Millisecond, Max: 200 * time.Millisecond}
	return latticefake.Timing{Transition: short, Release: short, Draining: short, Index: short, FirstCheck: new(short.Max)}
}

// startEnvironment returns once the controller is ready. All of it ends with the test.
func startEnvironment(t *testing.T) *environment {
	g := NewWithT(t)
	e := &environment{}
	g.Expect(e.confineToLoopback()).To(Succeed())
	settings := controllerSettings()
	command := live.OwnCommand(*program, settings)
	g.Expect(errors.Join(live.CheckAssets(), command.Check())).To(Succeed())

	crds, err := live.LoadCRDs([]string{*gatewayCRDs})
	g.Expect(err).NotTo(HaveOccurred())
	cluster, err := live.StartCluster(t.Context(), crds)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(cluster.Close()).To(Succeed()) })

	e.sandbox, err = cluster.NewSandbox()
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(e.sandbox.Close)
	g.Expect(cluster.AddWebhooks(t.Context(), e.sandbox, settings.Controllers)).To(Succeed())
	e.config = &rest.Config{Host: "http://" + e.sandbox.Kubernetes.Addr().String(), QPS: -1}

	e.world = world.New(world.Options{
		Seed: 1, Start: time.Now(), Settings: settings, Cluster: kube.Options{ClusterScoped: crds.ClusterScoped()},
		Controllers: noControllers,
	})
	e.world.Lattice.Timing = quickTiming()
	e.wall = sim.NewWall(e.world.Kernel)

	ready := make(chan error, 2)
	e.proxy, err = kube.NewProxy(e.world.Manager, e.wall, cluster.Admin, cluster.Controller, func() { e.supervise(command, t.Output(), ready) })
	g.Expect(err).NotTo(HaveOccurred())
	serveHTTP(t, e.sandbox.Kubernetes, e.proxy)
	serveHTTP(t, e.sandbox.Cloud, wire.NewHandler(e.wall, wire.Fakes{EC2: e.world.EC2, Lattice: e.world.Lattice, STS: e.world.STS}))

	e.world.Manager.Start()
	e.run(t, ready)
	g.Expect(<-ready).To(Succeed())
	g.Expect(e.wall.Request(t.Context(), "setup", func() { err = common.AddDefaultNodes(t.Context(), e.world) })).To(Succeed())
	g.Expect(err).NotTo(HaveOccurred())
	return e
}

// noControllers leaves the world's manager empty: its start stands for that of the controller's process.
func noControllers(*world.World) engine.Factory {
	return func(engine.Env) []engine.Controller { return nil }
}

// supervise is the task that keeps the controller's process. If that ends, so does the world.
func (e *environment) supervise(command live.Command, log io.Writer, ready chan<- error) {
	kernel := e.world.Kernel
	process, err := e.sandbox.Start(command, e.world.Settings, log)
	if err != nil {
		kernel.Abort(err)
		return
	}
	defer process.Kill()

	e.wall.Await(func() { err = process.AwaitReady(e.proxy.Heard) })
	if err != nil {
		kernel.Abort(fmt.Errorf("the controller is not ready: %w", err))
		return
	}
	e.proxy.Ready()
	ready <- nil

	var trouble string
	e.wall.Await(func() { trouble = process.AwaitFailure() })
	kernel.Abort(fmt.Errorf("the controller %s", trouble))
}

// run gives the world to a goroutine until the test ends. If the world ends first, ended gets the cause.
func (e *environment) run(t *testing.T, ended chan<- error) {
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		defer e.world.Kernel.Close()
		err := e.wall.Run(ctx)
		if err != nil {
			progress("the environment has failed: %v", err)
			ended <- err
		}
	}()
	t.Cleanup(func() {
		stop()
		<-stopped
	})
}

// cloudResources names the services and target groups that exist.
func (e *environment) cloudResources(ctx context.Context) (names []string, err error) {
	err = e.wall.Do(ctx, func() {
		for _, s := range e.world.Lattice.Services() {
			names = append(names, "service "+*s.Name)
		}
		for _, group := range e.world.Lattice.TargetGroups() {
			names = append(names, "target group "+*group.Name)
		}
	})
	return names, err
}

func serveHTTP(t *testing.T, listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // It ends with the test.
	t.Cleanup(func() { _ = server.Close() })
}
