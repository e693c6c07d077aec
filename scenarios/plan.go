package scenarios

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/domains"
	"github.com/towtank/towtank/scenarios/internal/editable"
	"github.com/towtank/towtank/scenarios/internal/faults"
	"github.com/towtank/towtank/scenarios/internal/format"
)

const (
	// A scenario gets up to maxSeedsPerRound seeds in each round, and fewer if its runs
	// take more than typicalEvents, so that one large scenario does not take all the time.
	maxSeedsPerRound = 16
	typicalEvents    = 4000
	// samples is how many of a generator's scenarios are run without faults, to learn where faults can hit.
	samples = 8
)

// A plan numbers the runs of a [Campaign] (a search for failures under injected faults), and makes each from its number alone. That is
// what lets shards agree, and a failure be played again without being kept.
type plan struct {
	Campaign
	kinds  []faults.Kind
	inputs []*input
	notes  []string
	// written and generated are the given scenarios and the generators, in the order in which seeds go to them.
	written, generated []*input
	// sweep holds the runs that each put one fault on one write.
	sweep []sweepRun
}

// An input is a scenario or a generator that the campaign was given.
type input struct {
	name, source string
	harness      *validHarness
	// actions returns the scenario for a seed, before any faults.
	actions func(seed uint64) (editable.Scenario, error)
	seed    uint64
	// lenient says that a step may be skipped even in a run without faults.
	lenient bool
	// hashes are the trace hashes of the runs without faults, and clean is the last of those runs.
	hashes  []string
	clean   runDetails
	profile faults.Profile
	// swept is how many of its writes the sweep puts faults on.
	swept int
}

func (c Campaign) plan(ctx context.Context) (*plan, error) {
	p := &plan{Campaign: c, kinds: slices.DeleteFunc(faults.Kinds(), func(k faults.Kind) bool { return slices.Contains(c.Without, string(k)) })}
	for _, s := range c.Scenarios {
		actions := s.parsed.Editable().Actions()
		p.notes = append(p.notes, s.parsed.Notes...)
		if c.Seeds > 0 && faults.ExceedsBounds(actions) {
			p.notes = append(p.notes, s.Name+": under seeded faults, its own longer delays and lags are shortened to those of chaos")
		}
		p.inputs = append(p.inputs, &input{
			name: s.Name, source: s.Source, harness: s.harness, seed: s.Seed, lenient: s.parsed.Lenient,
			actions: func(uint64) (editable.Scenario, error) { return actions, nil },
		})
	}
	written := p.inputs
	for _, g := range c.Generators {
		s, err := g.input()
		if err != nil {
			return nil, err
		}
		p.generated = append(p.generated, s)
	}
	p.inputs = slices.Concat(written, p.generated)
	if err := inParallel(p.inputs, func() bool { return ctx.Err() == nil }, func(s *input) error { return p.runWithoutFaults(ctx, s) }); err != nil {
		return nil, err
	}
	for turn := range maxSeedsPerRound {
		for _, s := range written {
			if turn == 0 || turn < maxSeedsPerRound*typicalEvents/max(s.clean.Events, 1) {
				p.written = append(p.written, s)
			}
		}
	}
	for _, s := range written {
		if c.Sweep || !s.clean.Passed { // A failure that has been seen is reported.
			p.sweep = append(p.sweep, s.sweepRuns(c.SweepWrites, p.kinds)...)
		}
	}
	return p, nil
}

func (g Generator) input() (*input, error) {
	s := &input{name: g.Name, source: g.Name, lenient: true}
	if g.Harness != nil {
		var err error
		s.harness, err = g.Harness.validate()
		if err != nil {
			return nil, err
		}
	}
	s.actions = func(seed uint64) (editable.Scenario, error) {
		written, err := s.harness.parseFile(g.Name, []byte(g.Write(rand.New(rand.NewPCG(seed, 0)))))
		if err != nil {
			return editable.Scenario{}, fmt.Errorf("on seed %d: %w", seed, err)
		}
		return written[0].parsed.Editable().Actions(), nil
	}
	return s, nil
}

// runWithoutFaults learns which calls and watches of an input the faults can hit.
func (p *plan) runWithoutFaults(ctx context.Context, s *input) error {
	generated := slices.Contains(p.generated, s)
	for sample := uint64(0); sample == 0 || generated && sample < samples; sample++ {
		d, err := s.actions(sample)
		if err != nil {
			return err
		}
		d = s.sweepBase(d)
		scenario, err := s.load(d)
		if err != nil {
			return err
		}
		opts := runOptions{Options: Options{Seed: d.Seed, MaxEvents: p.MaxEvents}, skipCompared: true}
		s.clean = scenario.runOnce(ctx, opts)
		if s.harness != nil {
			scenario.repeat(ctx, &s.clean, opts)
		}
		switch {
		case s.clean.blocked() || s.clean.broke(check.Deterministic):
			return &CleanRunError{s.clean.Failures[0]}
		case !s.clean.Passed && s.clean.Failures[0].OverLimit && p.MaxEvents > 0:
			return fmt.Errorf("%s, even without faults: %s", s.name, s.clean.Failures[0].Message)
		case len(s.clean.skipped) > 0 && !s.lenient:
			return &CleanRunError{s.clean.skipped[0]}
		}
		s.hashes = append(s.hashes, s.clean.TraceHash)
		s.profile = s.profile.Union(s.clean.profile)
	}
	return nil
}

func (s *input) load(d editable.Scenario) (*Scenario, error) {
	parsed, err := format.Load(s.harness.format(nil), s.name, d.Node())
	if err != nil {
		return nil, err
	}
	return &Scenario{Name: s.name, Source: s.source, Seed: d.Seed, parsed: parsed, harness: s.harness}, nil
}

// len counts the runs: first the sweep's, then one for each seed.
func (p *plan) len() int { return len(p.sweep) + p.Seeds }

// A plannedRun is one run that has not begun.
type plannedRun struct {
	*input
	scenario editable.Scenario
	// sweep names the fault of a sweep's run.
	sweep string
}

func (p *plan) plannedRun(index int) (plannedRun, error) {
	if index < len(p.sweep) {
		return p.sweep[index].plannedRun()
	}
	seed := p.Seed + uint64(index-len(p.sweep))
	pool := p.written
	turn := seed - 1
	if len(p.written) == 0 || len(p.generated) > 0 && seed%2 == 0 {
		pool = p.generated
	}
	if len(p.written) > 0 && len(p.generated) > 0 {
		turn /= 2
	}
	s := pool[turn%uint64(len(pool))]
	d, err := s.actions(seed)
	return plannedRun{input: s, scenario: faults.Inject(d, s.profile, p.kinds, domains.Faults(), seed)}, err
}

func (p *plan) run(ctx context.Context, index int) (runDetails, error) {
	t, err := p.plannedRun(index)
	if err != nil {
		return runDetails{}, err
	}
	scenario, err := t.load(t.scenario)
	if err != nil {
		return runDetails{}, err
	}
	opts := runOptions{Options: Options{Seed: t.scenario.Seed, MaxEvents: p.MaxEvents}}
	if t.sweep != "" {
		opts.clean = &t.clean.outcome
	}
	ran := scenario.runAndCompare(ctx, opts)
	repeated := index%repeatEvery == 0 || !ran.Passed
	if repeated {
		scenario.repeat(ctx, &ran, opts)
	}
	ran.Chaos = &Trial{Index: index, Sweep: t.sweep, Faults: ran.faultCounts, Reached: ran.reached, Repeated: repeated, Cause: ran.cause}
	return ran, nil
}

func (p *plan) describe() Plan {
	described := Plan{
		Seed: p.Seed, Seeds: p.Seeds, Without: p.Without, Notes: p.notes,
		MaxEvents: p.MaxEvents, Runs: p.len(), SweepRuns: len(p.sweep),
	}
	id := sha256.New()
	for _, s := range p.inputs {
		described.Scenarios = append(described.Scenarios, s.name)
		_, _ = fmt.Fprintln(id, s.hashes) // Writing to a hash never fails.
		if p.Sweep && !slices.Contains(p.generated, s) {
			described.Sweeps = append(described.Sweeps, Sweep{Scenario: s.name, Writes: len(s.clean.writes), Swept: s.swept})
		}
	}
	_, _ = fmt.Fprintln(id, described.Scenarios, p.Seed, p.Seeds, p.Without, p.MaxEvents, described.Sweeps)
	described.ID = fmt.Sprintf("%x", id.Sum(nil)[:8])
	return described
}
