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
	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/live"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// reactionTime is how long a change or a write keeps a live run from counting as settled,
// since what waits in a real controller's watches and queues cannot be seen.
const reactionTime = 2 * time.Second

// A liveRun holds the real parts of one live run: the API server and the controller's process. The simulated manager runs no
// controller there: when it starts, so does the controller's process, and when it stops or crashes, the process is killed.
type liveRun struct {
	*Live
	settings setup.Settings
	cluster  *live.Cluster
	sandbox  *live.Sandbox

	world   *world.World
	wall    *sim.Wall
	proxy   *kube.Proxy
	servers []*http.Server
	meter   *usageMeter
	// starting is set until the controller's process is ready. reaction runs for [reactionTime] after a change or a write.
	starting bool
	reaction *sim.Timer
	// panicked is the log of a panic of the controller, if any.
	panicked []string
}

func (l *Live) newLiveRun(ctx context.Context, s *Scenario) (lr *liveRun, err error) {
	lr = &liveRun{Live: l, settings: l.settings(s)}
	lr.cluster, err = live.StartCluster(ctx, l.crds)
	if err != nil {
		return nil, err
	}
	lr.sandbox, err = lr.cluster.NewSandbox()
	if err != nil {
		return nil, errors.Join(err, lr.cluster.Close())
	}
	if lr.command(lr.settings).ServesWebhooks() {
		if err := lr.addAdmission(ctx); err != nil {
			return nil, errors.Join(err, lr.close())
		}
	}
	return lr, nil
}

func (lr *liveRun) addAdmission(ctx context.Context) error {
	err := lr.cluster.AddWebhooks(ctx, lr.sandbox, lr.settings.Controllers)
	if err != nil || lr.dropIn() || lr.settings.ENI.SweepOnly {
		return err
	}
	return lr.cluster.AddAdmissionPolicies(ctx, lr.settings.Controllers)
}

func (lr *liveRun) close() (err error) {
	if lr.wall != nil {
		lr.wall.Stop()
	}
	for _, server := range lr.servers {
		err = errors.Join(err, server.Close())
	}
	lr.sandbox.Close()
	return errors.Join(err, lr.cluster.Close())
}

func (lr *liveRun) command(settings setup.Settings) live.Command {
	if lr.dropIn() {
		return lr.opts.Command
	}
	return live.OwnCommand(lr.opts.Towtank, settings)
}

func (lr *liveRun) configure(opts *world.Options) {
	opts.Start = time.Now()
	opts.Settings = lr.settings
	opts.Cluster.ClusterScoped = lr.crds.ClusterScoped()
	opts.Controllers = func(*world.World) engine.Factory {
		return func(engine.Env) []engine.Controller {
			lr.starting = true
			return nil
		}
	}
}

// attach connects the real parts to a run's simulated cluster and cloud, before the first step.
func (lr *liveRun) attach(r *run) {
	w := r.World
	lr.world = w
	lr.wall = sim.NewWall(w.Kernel)
	lr.meter = newUsageMeter(w)
	var err error
	lr.proxy, err = kube.NewProxy(w.Manager, lr.wall, lr.cluster.Admin, lr.cluster.Controller, lr.supervise)
	if err != nil {
		w.Kernel.Abort(err)
		return
	}
	lr.serve(lr.sandbox.Kubernetes, lr.proxy)
	lr.serve(lr.sandbox.Cloud, wire.NewHandler(lr.wall, servedFakes(w)))
	w.Kernel.NewProcess("apiserver").GoPeriodic(sim.Activity{What: "the API server's process"}, func() {
		var log []string
		lr.wall.Await(func() { log = lr.cluster.AwaitEnd() })
		w.Kernel.Abort(&stepError{message: "the API server ended by itself", details: log})
	})
	w.Server.Observe(func(kube.Change) { lr.awaitReaction() })
	w.Kernel.ObserveCalls(func(c sim.CallRecord) {
		if c.Write && c.Result == sim.ResultOK {
			lr.awaitReaction()
		}
	})
}

func (lr *liveRun) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	lr.servers = append(lr.servers, server)
	go server.Serve(listener) //nolint:errcheck // It ends when the run is closed.
}

func (lr *liveRun) awaitReaction() {
	lr.reaction.Stop()
	lr.reaction = lr.world.Kernel.Transition(reactionTime, sim.Activity{What: "the controller's reaction to a change"}, func() {})
}

// supervise starts the controller's process, and fails the run if that process fails. It runs as a simulated goroutine, once
// for each start of the controller.
func (lr *liveRun) supervise() {
	k := lr.world.Kernel
	settings := lr.world.Settings
	process, err := lr.sandbox.Start(lr.command(settings), settings, lr.opts.Log)
	if err != nil {
		k.Abort(err)
		return
	}
	defer func() {
		lr.meter.addProcess(process.Kill())
		if process.Log.Panicked() {
			lr.panicked = process.Log.End()
		}
	}()

	lr.wall.Await(func() { err = process.AwaitReady(lr.proxy.Heard) })
	problem := fmt.Sprintf("was not ready within %s: %v", live.StartTimeout, err)
	if err == nil {
		k.Trace("controller", "is ready")
		lr.proxy.Ready()
		lr.starting = false
		lr.awaitReaction()
	}
	if err == nil || errors.Is(err, live.ErrEnded) {
		lr.wall.Await(func() { problem = process.AwaitFailure() })
	}
	failure := &stepError{message: "the controller " + problem, details: process.Log.End()}
	if process.Log.Panicked() {
		failure.invariant = check.NoPanic
	}
	k.Abort(failure)
}

// notes says what a live run has not checked.
func (lr *liveRun) notes(s *Scenario) []string {
	notes := []string{fmt.Sprintf("live, quiescent watches for %s in place of %s, and converges cannot see what the controller is retrying",
		lr.opts.QuietWindow, check.QuietPeriod)}
	if lr.dropIn() {
		notes = append(notes, "another controller need not write towtank's own status and marks, and the scenario's settings reach only the invariants")
	} else if slices.Contains(s.parsed.Settings.Controllers, lattice.Name) && !lr.servesRoutes() {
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
		// supervise already limits the wait to live.StartTimeout.
		r.runUntil(2*live.StartTimeout, func() bool { return !r.live.starting })
	}
}

// watchFor returns how long the closing phase watches for writes, given a simulation's period.
func (r *run) watchFor(simulated time.Duration) time.Duration {
	if r.live != nil {
		return r.live.opts.QuietWindow
	}
	return simulated
}
