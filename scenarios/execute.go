package scenarios

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/faults"
	"github.com/towtank/towtank/scenarios/internal/format"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// Options configures one run.
type Options struct {
	Seed uint64
	// Trace, if set, receives the whole trace.
	Trace io.Writer
	// MaxEvents, if set, replaces the default limit on simulated events: 500,000,
	// and 200 for each object that the cluster has held at once.
	MaxEvents int
	// Timeline asks for [Result.Timeline]. The run is the same with it and without.
	Timeline bool
}

// Run replays the scenario, and then its closing phase, which checks that the controllers converge,
// leak nothing and stop writing. It stops at the first
// failure, or when ctx ends. A [Harness]'s scenario is played twice, to check
// that its controllers are deterministic.
func (s *Scenario) Run(ctx context.Context, opts Options) Result {
	p := s.runAndCompare(ctx, runOptions{Options: opts})
	if s.harness != nil {
		s.repeat(ctx, &p, runOptions{Options: opts})
	}
	return p.Result
}

type runOptions struct {
	Options
	// skipCompared leaves out the faults that have `compare: true`. clean is the outcome of such a run, if known.
	skipCompared bool
	clean        *world.Outcome
	heartbeat    *heartbeat // May be nil.
	live         *liveRun   // Set for a run of [Live]; nil in a simulation.
	// dropIn says that the controller is another program, which stands in for towtank's.
	dropIn bool
}

// A runDetails is a Result, and what else a [Campaign] needs to know of a run.
type runDetails struct {
	Result
	// cause is the first failure's invariant and message, without names and numbers, by which failures are grouped.
	cause string
	// totalEvents also counts the events of the run that this one was compared with.
	totalEvents int
	outcome     world.Outcome
	// aroundFault holds the last trace lines about cloud writes and faults, which explain the outcome.
	aroundFault []string
	faultCounts map[string]int
	reached     []string
	profile     faults.Profile
	writes      []write
	// skipped holds the steps that could not be done in a scenario with `lenient: true`.
	skipped []Failure
}

func (p *runDetails) fail(f Failure) {
	p.Passed = false
	p.Failures = append(p.Failures, f)
	if len(p.Failures) == 1 {
		p.cause = causeOf(f)
	}
}

func (p *runDetails) broke(name check.Name) bool {
	return len(p.Failures) > 0 && p.Failures[0].Invariant == string(name)
}

func (p *runDetails) blocked() bool { return p.broke(check.NoBlocking) }

func (s *Scenario) runAndCompare(ctx context.Context, opts runOptions) runDetails {
	p := s.runOnce(ctx, opts)
	s.compare(ctx, &p, opts)
	return p
}

// runOnce is execute, under a watchdog if the controllers are a user's.
func (s *Scenario) runOnce(ctx context.Context, opts runOptions) runDetails {
	if s.harness != nil {
		return s.runWithWatchdog(ctx, opts)
	}
	return s.execute(ctx, opts)
}

// execute builds a world (a simulated cluster and cloud), and runs the scenario in it on the calling goroutine.
func (s *Scenario) execute(ctx context.Context, opts runOptions) runDetails {
	began := time.Now()
	r := s.newRun(ctx, opts)
	k := r.Kernel
	defer k.Close()
	failures := r.runSteps()

	p := runDetails{totalEvents: k.Events(), faultCounts: r.faultCounts(), reached: r.Reached(), profile: r.profile(), writes: r.writes, skipped: r.skipped}
	p.Result = Result{
		Name: s.Name, Source: s.Source, Seed: opts.Seed, Passed: true,
		TraceHash: k.TraceHash(), SimulatedSeconds: seconds(k.Elapsed()), Events: k.Events(),
		Calls: r.CallCounts(), Outages: []Outage{}, Failures: []Failure{}, Notes: r.notes(),
		MarkSeconds: seconds(r.MarkedAt()), Timeline: r.timeline(),
	}
	for _, f := range failures {
		p.fail(f)
	}
	p.Outages = append(p.Outages, reportedOutages(r.Outages(0))...)
	p.OutagesSinceMark = reportedOutages(r.Outages(r.MarkedAt()))
	if opts.skipCompared || slices.ContainsFunc(s.parsed.Steps, compares) {
		p.outcome = r.Outcome()
		p.aroundFault = relevantLines(k.RecentTrace(), []string{"Create", "Delete", "egisterTargets", "Insert", "tachNetworkEndpoints", "fault", "crashes"})
	}
	p.WallSeconds = time.Since(began).Seconds()
	return p
}

// notes warns of what could make a pass mean less than it seems to.
func (r *run) notes() []string {
	notes := slices.Concat(r.scenario.Notes, r.Cluster.Notes(), r.checker.AllNotes())
	expectsOutages := slices.ContainsFunc(r.scenario.Steps, func(s format.Step) bool { return s.Expect != nil && s.Expect.Kind == "Outage" })
	if expectsOutages && !r.ELBv2.EverServed() && !r.Lattice.EverServed() && !r.Compute.EverServed() {
		notes = append(notes, "no target group has ever served, so there could be no outage")
	}
	return notes
}

func seconds(d time.Duration) float64 {
	return float64(d.Round(time.Millisecond).Milliseconds()) / 1000
}
