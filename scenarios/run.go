package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/scenarios/internal/format"
	"github.com/towtank/towtank/scenarios/internal/invariant"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// The default limit on a run's events grows with the cluster, so that a small
// scenario that would run for long is refused soon.
const (
	baseEvents      = 500_000
	eventsPerObject = 200
)

// Options configures one run.
type Options struct {
	Seed uint64
	// Trace, if set, receives the whole trace.
	Trace io.Writer
	// MaxEvents, if set, replaces the default limit on simulated events: 500,000,
	// and 200 for each object that the cluster has held at once.
	MaxEvents int

	// controllers replaces the real ones, in tests that plant bugs.
	controllers func(setup.Settings, setup.Ports) engine.Factory
}

// Run replays the scenario, and then its closing phase. It stops at the first
// failure, or when ctx ends.
func (s *Scenario) Run(ctx context.Context, opts Options) Result {
	began := time.Now()
	if opts.controllers == nil {
		opts.controllers = setup.Controllers
	}
	w := world.New(world.Options{Seed: opts.Seed, Trace: opts.Trace, Settings: s.parsed.Settings, Controllers: opts.controllers})
	defer w.Kernel.Close()
	r := &run{
		World: w, ctx: ctx, scenario: s.parsed, checker: invariant.Watch(w),
		user: w.Kernel.NewProcess("scenario"), maxEvents: opts.MaxEvents,
		applied: map[objectID][]byte{}, needsNodes: !bringsNodes(s.parsed),
	}
	w.Server.Observe(func(c kube.Change) {
		if r.onChange != nil {
			r.onChange(c)
		}
	})
	failures := r.play()

	result := Result{
		Name: s.Name, Source: s.Source, Seed: opts.Seed, Passed: len(failures) == 0,
		TraceHash: w.Kernel.TraceHash(), SimulatedSeconds: seconds(w.Kernel.Elapsed()), Events: w.Kernel.Events(),
		Calls: w.CallCounts(), Outages: []Outage{}, Failures: failures, Notes: r.notes(),
	}
	for _, o := range w.ELBv2.Outages(0) {
		result.Outages = append(result.Outages, Outage{
			Group: o.Group, Cause: string(o.Cause), Share: o.Share, Ongoing: o.Ongoing,
			StartSeconds: seconds(o.Start), DurationSeconds: seconds(o.End - o.Start),
		})
	}
	result.WallSeconds = time.Since(began).Seconds()
	return result
}

// notes warns of what could make a pass mean less than it seems to.
func (r *run) notes() []string {
	notes := slices.Concat(r.scenario.Notes, r.Cluster.Notes())
	expectsOutages := slices.ContainsFunc(r.scenario.Steps, func(s format.Step) bool { return s.Expect != nil && s.Expect.Kind == "Outage" })
	if expectsOutages && !r.ELBv2.EverServed() {
		notes = append(notes, "no target group has ever served, so there could be no outage")
	}
	return notes
}

func seconds(d time.Duration) float64 {
	return float64(d.Round(time.Millisecond).Milliseconds()) / 1000
}

// A run is one scenario being played in one world.
type run struct {
	*world.World
	ctx         context.Context
	scenario    *format.Scenario
	checker     *invariant.Checker
	user        *sim.Process // Makes the steps' requests.
	maxEvents   int
	mostObjects int

	// needsNodes is set until the default NodeGroup, if there is to be one, exists.
	needsNodes bool
	applied    map[objectID][]byte // What was last applied, as kubectl remembers it.
	scripted   []scriptedFault
	onChange   func(kube.Change) // Set while an expectation follows objects.
}

type scriptedFault struct {
	*sim.Injection
	step *format.Step
}

func (r *run) play() []Failure {
	failures := []Failure{}
	r.Manager.Start()
	steps := r.scenario.Steps
	for i := range steps {
		step := &steps[i]
		r.Kernel.Trace("step", step.String())
		if err := cmp.Or(r.perform(step), r.Kernel.Err()); err != nil {
			return append(failures, r.failure(step.Node.Position, step.String(), err))
		}
	}
	for _, fault := range r.scripted {
		if fault.Strikes() == 0 {
			failures = append(failures, r.failure(fault.step.Node.Position, fault.step.String(), r.neverStruck(fault)))
		}
	}
	if err := cmp.Or(r.close(), r.Kernel.Err()); err != nil {
		failures = append(failures, r.failure(steps[len(steps)-1].Node.Position, closingPhase, err))
	}
	return failures
}

func never() bool { return false }

// runUntil runs the world until done holds, which is asked at once, after every
// event, and at the limit. It also stops if the kernel is aborted.
func (r *run) runUntil(limit time.Duration, done func() bool) bool {
	k := r.Kernel
	for deadline := k.Elapsed() + limit; !done(); {
		if !k.Step(deadline) {
			return k.Err() == nil && done()
		}
		r.mostObjects = max(r.mostObjects, r.Server.Len())
		if events, limit := k.Events(), cmp.Or(r.maxEvents, baseEvents+eventsPerObject*r.mostObjects); events > limit {
			k.Abort(&limitError{fmt.Sprintf(
				"the run has passed the limit of %d simulated events; shorten or shrink the scenario, or raise --max-events", limit)})
		} else if events%1024 == 0 && r.ctx.Err() != nil {
			k.Abort(fmt.Errorf("interrupted: %w", context.Cause(r.ctx)))
		}
	}
	return true
}

// do makes a step's requests, while the world goes on around them.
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
