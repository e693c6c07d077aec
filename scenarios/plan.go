package scenarios

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/towtank/towtank/scenarios/internal/domains"
	"github.com/towtank/towtank/scenarios/internal/draft"
	"github.com/towtank/towtank/scenarios/internal/faults"
	"github.com/towtank/towtank/scenarios/internal/format"
	"github.com/towtank/towtank/scenarios/internal/invariant"
)

const (
	// A scenario gets up to maxTurns seeds in each round, and fewer if its runs
	// take more than fairEvents, so that one large scenario does not take all the time.
	maxTurns   = 16
	fairEvents = 4000
	// samples is how many of a generator's scenarios make its profile.
	samples = 8
)

// A plan numbers a campaign's runs, and makes each from its number alone. That is
// what lets shards agree, and a failure be played again without being kept.
type plan struct {
	Campaign
	kinds    []faults.Kind
	subjects []*subject
	notes    []string
	// written and generated are the subjects, in the order in which seeds go to them.
	written, generated []*subject
	sweep              []sweepRun
}

// A subject is a scenario or a generator.
type subject struct {
	name, source string
	rig          *rig
	// actions returns the scenario for a seed, before any faults.
	actions func(seed uint64) (draft.Draft, error)
	seed    uint64
	// lenient says that its own steps may be ones that cannot be done.
	lenient bool
	// hashes are those of the clean runs, and clean is the last of them.
	hashes  []string
	clean   performance
	profile faults.Profile
	swept   int
}

func (c Campaign) plan(ctx context.Context) (*plan, error) {
	p := &plan{Campaign: c, kinds: slices.DeleteFunc(faults.Kinds(), func(k faults.Kind) bool { return slices.Contains(c.Without, string(k)) })}
	for _, s := range c.Scenarios {
		actions := s.parsed.Draft().Actions()
		p.notes = append(p.notes, s.parsed.Notes...)
		if c.Seeds > 0 && faults.ExceedsBounds(actions) {
			p.notes = append(p.notes, s.Name+": under seeded faults, its own longer delays and lags are shortened to those of chaos")
		}
		p.subjects = append(p.subjects, &subject{
			name: s.Name, source: s.Source, rig: s.rig, seed: s.Seed, lenient: s.parsed.Lenient,
			actions: func(uint64) (draft.Draft, error) { return actions, nil },
		})
	}
	written := p.subjects
	for _, g := range c.Generators {
		s, err := g.subject()
		if err != nil {
			return nil, err
		}
		p.generated = append(p.generated, s)
	}
	p.subjects = slices.Concat(written, p.generated)
	if err := inParallel(p.subjects, func() bool { return ctx.Err() == nil }, func(s *subject) error { return p.study(ctx, s) }); err != nil {
		return nil, err
	}
	for turn := range maxTurns {
		for _, s := range written {
			if turn == 0 || turn < maxTurns*fairEvents/max(s.clean.Events, 1) {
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

func (g Generator) subject() (*subject, error) {
	s := &subject{name: g.Name, source: g.Name, lenient: true}
	if g.Harness != nil {
		var err error
		s.rig, err = g.Harness.rig()
		if err != nil {
			return nil, err
		}
	}
	s.actions = func(seed uint64) (draft.Draft, error) {
		written, err := s.rig.parseFile(g.Name, []byte(g.Write(rand.New(rand.NewPCG(seed, 0)))))
		if err != nil {
			return draft.Draft{}, fmt.Errorf("on seed %d: %w", seed, err)
		}
		return written[0].parsed.Draft().Actions(), nil
	}
	return s, nil
}

// study plays a subject without faults, to learn where they can strike.
func (p *plan) study(ctx context.Context, s *subject) error {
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
		opts := playOptions{Options: Options{Seed: d.Seed, MaxEvents: p.MaxEvents}, spare: true}
		s.clean = scenario.playOnce(ctx, opts)
		if s.rig != nil {
			scenario.repeat(ctx, &s.clean, opts)
		}
		switch {
		case s.clean.blocked() || s.clean.broke(invariant.Deterministic):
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

func (s *subject) load(d draft.Draft) (*Scenario, error) {
	parsed, err := format.Load(s.rig.format(nil), s.name, d.Node())
	if err != nil {
		return nil, err
	}
	return &Scenario{Name: s.name, Source: s.source, Seed: d.Seed, parsed: parsed, rig: s.rig}, nil
}

// len counts the runs: first the sweep's, then one for each seed.
func (p *plan) len() int { return len(p.sweep) + p.Seeds }

// A trial is one run, before it is played.
type trial struct {
	*subject
	draft draft.Draft
	// sweep names the fault of a sweep's run.
	sweep string
}

func (p *plan) trial(index int) (trial, error) {
	if index < len(p.sweep) {
		return p.sweep[index].trial()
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
	return trial{subject: s, draft: faults.Inject(d, s.profile, p.kinds, domains.Faults(), seed)}, err
}

func (p *plan) play(ctx context.Context, index int) (performance, error) {
	t, err := p.trial(index)
	if err != nil {
		return performance{}, err
	}
	scenario, err := t.load(t.draft)
	if err != nil {
		return performance{}, err
	}
	opts := playOptions{Options: Options{Seed: t.draft.Seed, MaxEvents: p.MaxEvents}}
	if t.sweep != "" {
		opts.clean = &t.clean.outcome
	}
	played := scenario.play(ctx, opts)
	repeated := index%repeatEvery == 0 || !played.Passed
	if repeated {
		scenario.repeat(ctx, &played, opts)
	}
	played.Chaos = &Trial{Index: index, Sweep: t.sweep, Faults: played.struck, Reached: played.reached, Repeated: repeated, Cause: played.cause}
	return played, nil
}

func (p *plan) describe() Plan {
	described := Plan{
		Seed: p.Seed, Seeds: p.Seeds, Without: p.Without, Notes: p.notes,
		MaxEvents: p.MaxEvents, Runs: p.len(), SweepRuns: len(p.sweep),
	}
	id := sha256.New()
	for _, s := range p.subjects {
		described.Scenarios = append(described.Scenarios, s.name)
		_, _ = fmt.Fprintln(id, s.hashes) // A hash takes all.
		if p.Sweep && !slices.Contains(p.generated, s) {
			described.Sweeps = append(described.Sweeps, Sweep{Scenario: s.name, Writes: len(s.clean.writes), Swept: s.swept})
		}
	}
	_, _ = fmt.Fprintln(id, described.Scenarios, p.Seed, p.Seeds, p.Without, p.MaxEvents, described.Sweeps)
	described.ID = fmt.Sprintf("%x", id.Sum(nil)[:8])
	return described
}
