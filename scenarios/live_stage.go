package scenarios

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/lattice"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/wire"
	"github.com/towtank/towtank/scenarios/internal/invariant"
	"github.com/towtank/towtank/scenarios/internal/live"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// reactionTime is how long a change or a write keeps a live world from settling,
// since what waits in a real controller's watches and queues cannot be seen.
const reactionTime = 2 * time.Second

// A stage is what is real in a live run. The world's manager runs no controller
// there: each of its starts stands for a process, which dies with it.
type stage struct {
	*Live
	settings setup.Settings
	cluster  *live.Cluster
	site     *live.Site

	world    *world.World
	wall     *sim.Wall
	proxy    *kube.Proxy
	servers  []*http.Server
	meter    *meter
	starting bool
	reaction *sim.Timer
	// panicked is the log of a panic of the controller, if any.
	panicked []string
}

func (l *Live) newStage(ctx context.Context, s *Scenario) (st *stage, err error) {
	st = &stage{Live: l, settings: l.settings(s)}
	st.cluster, err = live.StartCluster(ctx, l.crds)
	if err != nil {
		return nil, err
	}
	st.site, err = st.cluster.NewSite()
	if err != nil {
		return nil, errors.Join(err, st.cluster.Close())
	}
	if st.command(st.settings).ServesWebhooks() {
		if err := st.addAdmission(ctx); err != nil {
			return nil, errors.Join(err, st.close())
		}
	}
	return st, nil
}

func (st *stage) addAdmission(ctx context.Context) error {
	err := st.cluster.AddWebhooks(ctx, st.site, st.settings.Controllers)
	if err != nil || st.dropIn() || st.settings.ENI.SweepOnly {
		return err
	}
	return st.cluster.AddAdmissionPolicies(ctx, st.settings.Controllers)
}

func (st *stage) close() (err error) {
	if st.wall != nil {
		st.wall.Stop()
	}
	for _, server := range st.servers {
		err = errors.Join(err, server.Close())
	}
	st.site.Close()
	return errors.Join(err, st.cluster.Close())
}

func (st *stage) command(settings setup.Settings) live.Command {
	if st.dropIn() {
		return st.opts.Command
	}
	return live.OwnCommand(st.opts.Towtank, settings)
}

func (st *stage) furnish(opts *world.Options) {
	opts.Start = time.Now()
	opts.Settings = st.settings
	opts.Cluster.ClusterScoped = st.crds.ClusterScoped()
	opts.Controllers = func(*world.World) engine.Factory {
		return func(engine.Env) []engine.Controller {
			st.starting = true
			return nil
		}
	}
}

// attach connects a world that has not begun.
func (st *stage) attach(r *run) {
	w := r.World
	st.world = w
	st.wall = sim.NewWall(w.Kernel)
	st.meter = newMeter(w)
	var err error
	st.proxy, err = kube.NewProxy(w.Manager, st.wall, st.cluster.Admin, st.cluster.Controller, st.supervise)
	if err != nil {
		w.Kernel.Abort(err)
		return
	}
	st.serve(st.site.Kubernetes, st.proxy)
	st.serve(st.site.Cloud, wire.NewHandler(st.wall, wire.Fakes{ELBv2: w.ELBv2, EC2: w.EC2, Lattice: w.Lattice, Compute: w.Compute, STS: w.STS}))
	w.Kernel.NewProcess("apiserver").GoPeriodic(sim.Activity{What: "the API server's process"}, func() {
		var log []string
		st.wall.Await(func() { log = st.cluster.AwaitEnd() })
		w.Kernel.Abort(&stepError{message: "the API server ended by itself", details: log})
	})
	w.Server.Observe(func(kube.Change) { st.awaitReaction() })
	w.Kernel.ObserveCalls(func(c sim.CallRecord) {
		if c.Write && c.Result == sim.ResultOK {
			st.awaitReaction()
		}
	})
}

func (st *stage) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	st.servers = append(st.servers, server)
	go server.Serve(listener) //nolint:errcheck // It ends when the stage closes.
}

func (st *stage) awaitReaction() {
	st.reaction.Stop()
	st.reaction = st.world.Kernel.Transition(reactionTime, sim.Activity{What: "the controller's reaction to a change"}, func() {})
}

// supervise is a task that lasts as long as one start of the controller.
func (st *stage) supervise() {
	k := st.world.Kernel
	settings := st.world.Settings
	process, err := st.site.Start(st.command(settings), settings, st.opts.Log)
	if err != nil {
		k.Abort(err)
		return
	}
	defer func() {
		st.meter.addProcess(process.Kill())
		if process.Log.Panicked() {
			st.panicked = process.Log.End()
		}
	}()

	st.wall.Await(func() { err = process.AwaitReady(st.proxy.Heard) })
	trouble := fmt.Sprintf("was not ready within %s: %v", live.Patience, err)
	if err == nil {
		k.Trace("controller", "is ready")
		st.proxy.Ready()
		st.starting = false
		st.awaitReaction()
	}
	if err == nil || errors.Is(err, live.ErrEnded) {
		st.wall.Await(func() { trouble = process.AwaitTrouble() })
	}
	failure := &stepError{message: "the controller " + trouble, details: process.Log.End()}
	if process.Log.Panicked() {
		failure.invariant = invariant.NoPanic
	}
	k.Abort(failure)
}

// notes says what a live run has not judged.
func (st *stage) notes(s *Scenario) []string {
	notes := []string{fmt.Sprintf("live, quiescent watches for %s in place of %s, and converges cannot see what the controller is retrying",
		st.opts.QuietWindow, invariant.QuietPeriod)}
	if st.dropIn() {
		notes = append(notes, "another controller need not write towtank's own status and marks, and the scenario's settings reach only the invariants")
	} else if slices.Contains(s.parsed.Settings.Controllers, lattice.Name) && !st.servesRoutes() {
		notes = append(notes, "without Gateway API's CRDs (--crds), the lattice controller does not run")
	}
	return notes
}

// advance runs the next event that is due by the deadline.
func (r *run) advance(deadline time.Duration) bool {
	if r.live != nil {
		defer r.live.meter.noteHealth()
		return r.live.wall.Step(r.ctx, deadline)
	}
	return r.Kernel.Step(deadline)
}

// startController returns once the controller is ready, which in a simulation it is at once.
func (r *run) startController() {
	r.Manager.Start()
	if r.live != nil {
		// The process has a limit of its own.
		r.runUntil(2*live.Patience, func() bool { return !r.live.starting })
	}
}

// watchFor returns how long the closing phase watches for writes, given a simulation's period.
func (r *run) watchFor(simulated time.Duration) time.Duration {
	if r.live != nil {
		return r.live.opts.QuietWindow
	}
	return simulated
}
