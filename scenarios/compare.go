package scenarios

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/format"
)

// This file holds the invariants that compare one run with another.

// runFailure returns a failure of the run as a whole, at the scenario's own first step.
func (s *Scenario) runFailure(name check.Name, message string, details ...string) Failure {
	at := s.parsed.Steps[max(slices.IndexFunc(s.parsed.Steps, func(step format.Step) bool { return !added(&step) }), 0)].Node.Position
	return Failure{File: at.File, Line: at.Line, Invariant: string(name), Message: message, Details: details}
}

func compares(step format.Step) bool { return step.Fault != nil && step.Fault.Compare }

// compare fails a run whose outcome differs from that of the same scenario without the
// faults that have `compare: true`.
func (s *Scenario) compare(ctx context.Context, p *runDetails, opts runOptions) {
	i := slices.IndexFunc(s.parsed.Steps, compares)
	if i < 0 || !p.Passed {
		return
	}
	if opts.clean == nil {
		opts.Trace = nil
		opts.Timeline = false
		opts.skipCompared = true
		withoutFault := s.runOnce(ctx, opts)
		p.totalEvents += withoutFault.totalEvents
		if !withoutFault.Passed {
			f := withoutFault.Failures[0]
			f.Message += ", in the run without the fault"
			p.fail(f)
			return
		}
		opts.clean = &withoutFault.outcome
	}
	if what, got, want := p.outcome.Difference(*opts.clean); what != "" {
		step := &s.parsed.Steps[i]
		p.fail(Failure{
			File: step.Node.File, Line: step.Node.Line, Step: step.String(), AtSeconds: p.SimulatedSeconds, Trace: p.aroundFault,
			Invariant: string(check.SameOutcome), Message: fmt.Sprintf("%s: %d with the fault, but %d without", what, got, want),
		})
	}
}

// repeat runs the scenario again with the same seed, and fails the run if the traces differ.
func (s *Scenario) repeat(ctx context.Context, p *runDetails, opts runOptions) {
	traced := func() (runDetails, []string) {
		var trace strings.Builder
		opts.Trace = &trace
		again := s.runOnce(ctx, opts)
		if again.blocked() {
			return again, nil // Its goroutine may still be writing.
		}
		return again, strings.Split(trace.String(), "\n")
	}
	if p.blocked() || p.broke(check.Deterministic) {
		return
	}
	again, first := traced()
	if again.TraceHash == p.TraceHash || ctx.Err() != nil {
		return
	}
	if again.blocked() || again.broke(check.Deterministic) {
		*p = again
		return
	}
	// The first run's trace is gone, so look for two more runs that differ.
	var details []string
	for try := 0; try < 8 && details == nil; try++ {
		_, second := traced()
		for i := range min(len(first), len(second)) {
			if first[i] != second[i] && first[i] != "" && second[i] != "" {
				details = []string{"one run: " + first[i], "another: " + second[i]}
				break
			}
		}
	}
	others := p.Failures
	p.Failures = nil
	p.fail(s.runFailure(check.Deterministic, "the controller is not deterministic: the same seed gave two different runs. "+
		"Look for map order, real time, randomness that is not Env.Rand, goroutines, and state that outlives a run", details...))
	p.Failures = append(p.Failures, others...)
}
