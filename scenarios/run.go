package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/domains"
	"github.com/towtank/towtank/scenarios/internal/format"
	"github.com/towtank/towtank/scenarios/internal/timeline"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// The default limit on a run's events grows with the cluster, so that a small
// scenario that would run for long is refused soon.
const (
	baseEvents      = 500_000
	eventsPerObject = 200
)

// A run is one scenario being played in one world: a simulated cluster and cloud.
type run struct {
	*world.World
	runOptions
	runStats
	ctx      context.Context
	scenario *format.Scenario
	checker  *check.Checker
	user     *sim.Process       // Makes the steps' requests.
	recorder *timeline.Recorder // May be nil.
	// hasUncheckedWork says that no built-in invariant can tell when the controllers have finished.
	hasUncheckedWork bool
	mostObjects      int

	// fixedControllers says that a [Harness] or [Live] decides which controllers are under test, whatever a step says.
	fixedControllers bool
	// needsNodes is set until the default NodeGroup, if there is to be one, exists.
	needsNodes bool
	applied    map[objectID][]byte // What was last applied, as kubectl remembers it.
	scripted   []scriptedFault
	step       *format.Step // The one being performed.
	skipped    []Failure
	onChange   func(kube.Change) // Set while an expectation follows objects.
}

type scriptedFault struct {
	*sim.Injection
	step *format.Step
}

func (s *Scenario) newRun(ctx context.Context, opts runOptions) *run {
	options := world.Options{Seed: opts.Seed, Trace: opts.Trace, Settings: s.parsed.Settings}
	s.harness.configure(&options)
	if opts.live != nil {
		opts.live.configure(&options)
	}
	w, recorder := newWorld(options, opts.Timeline)
	domains.Observe(w)
	r := &run{
		World: w, runOptions: opts, ctx: ctx, scenario: s.parsed, checker: s.harness.checker(ctx, w), user: w.Kernel.NewProcess("scenario"),
		applied: map[objectID][]byte{}, needsNodes: !hasOwnNodes(s.parsed), hasUncheckedWork: s.harness.hasUncheckedWork(), recorder: recorder,
		fixedControllers: s.harness != nil || opts.live != nil,
	}
	r.checker.DropIn = opts.dropIn
	r.collectStats()
	if r.live != nil {
		r.live.attach(r)
	}
	w.Server.Observe(func(c kube.Change) {
		if r.onChange != nil {
			r.onChange(c)
		}
	})
	return r
}

func (r *run) runSteps() []Failure {
	var failures []Failure
	r.startController()
	steps := r.scenario.Steps
	for i := range steps {
		step := &steps[i]
		r.step = step
		if step.Heal != nil {
			r.healed = i + 1
		}
		r.Kernel.Trace("step", step.String())
		if err := cmp.Or(r.attempt(step), r.Kernel.Err()); err != nil {
			return append(failures, r.failure(step.Node.Position, step.String(), err))
		}
	}
	for _, fault := range r.scripted {
		if fault.Hits() == 0 && !r.scenario.Lenient {
			failures = append(failures, r.failure(fault.step.Node.Position, fault.step.String(), r.faultNeverHit(fault)))
		}
	}
	if err := cmp.Or(r.close(), r.Kernel.Err()); err != nil {
		failures = append(failures, r.failure(steps[len(steps)-1].Node.Position, closingPhase, err))
	}
	return failures
}

func never() bool { return false }

// runUntil runs the world until done returns true. done is called at once, after every event, and at the limit. It also stops
// if the simulation is aborted.
func (r *run) runUntil(limit time.Duration, done func() bool) bool {
	k := r.Kernel
	for deadline := k.Elapsed() + limit; !done(); {
		if !r.advance(deadline) {
			return k.Err() == nil && done()
		}
		if r.heartbeat != nil {
			r.heartbeat.events.Add(1)
			r.heartbeat.step.Store(r.step)
		}
		if r.checker != nil {
			r.checker.AfterEvent()
		}
		r.mostObjects = max(r.mostObjects, r.Server.Len())
		if events, limit := k.Events(), cmp.Or(r.MaxEvents, baseEvents+eventsPerObject*r.mostObjects); events > limit {
			k.Abort(&limitError{fmt.Sprintf(
				"the run has passed the limit of %d simulated events; shorten or shrink the scenario, or raise --max-events", limit)})
		} else if (events%1024 == 0 || r.heartbeat != nil) && r.ctx.Err() != nil {
			k.Abort(fmt.Errorf("interrupted: %w", context.Cause(r.ctx)))
		}
	}
	return true
}

// do makes a step's requests in a simulated goroutine, and runs the simulation until they have finished.
func (r *run) do(requests func(ctx context.Context) error) error {
	var err error
	finished := false
	r.user.Go(sim.Activity{What: "a step"}, func() {
		err = requests(r.ctx)
		finished = true
	})
	// Every request is answered or times out, so the limit is never met.
	r.runUntil(365*24*time.Hour, func() bool { return finished })
	return err
}
