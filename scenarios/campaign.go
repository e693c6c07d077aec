package scenarios

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/towtank/towtank/scenarios/internal/domains"
	"github.com/towtank/towtank/scenarios/internal/faults"
	"github.com/towtank/towtank/scenarios/internal/generate"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// MaxSeeds bounds a campaign, which keeps every run's result.
const MaxSeeds = 1_000_000

// One run in repeatEvery is played twice to check determinism, as is every run that fails.
const repeatEvery = 16

// A Campaign searches for failures: it plays scenarios' actions under faults,
// checks only the invariants, and shrinks each failure to a small scenario. Its result depends on
// nothing but its fields, unless For sets a time limit.
type Campaign struct {
	Scenarios []*Scenario
	// Generators write a new scenario for each seed that they get: every second
	// seed, or every seed if there are no Scenarios.
	Generators []Generator

	// Seed is the first seed, and Seeds their number. Each is one run: it picks the
	// scenario, which faults are on, and their intensity.
	Seed  uint64
	Seeds int
	// Without names kinds of fault that neither seeds nor sweeps inject; see [FaultKinds].
	Without []string

	// Sweep injects four faults, one per run, at each write of each scenario's fault-free run: a crash before the
	// write, a crash after it, a lost reply and an error. Each run must end with the outcome of the fault-free run.
	Sweep bool
	// SweepWrites, if set, is the most writes swept in one scenario.
	SweepWrites int

	// For, if set, is the real time after which no further run starts. It is counted from the end of the fault-free runs.
	For time.Duration
	// Shard is the part of the runs to play. The zero value is all of them.
	Shard Shard
	// MaxEvents is passed to each run as [Options.MaxEvents].
	MaxEvents int
	// Timelines asks for each finding's [Finding.Replay].
	Timelines bool
	// Progress, if set, is called as the campaign goes on, one call at a time.
	Progress func(Progress)
}

// A Generator writes random scenarios.
type Generator struct {
	Name string
	// Write returns the text of a scenario. It must depend on nothing but random.
	Write func(random *rand.Rand) string
	// Harness, if set, has the controllers that the scenarios run.
	Harness *Harness
}

// Generators returns the generators for towtank's own controllers.
func Generators() []Generator {
	return world.Map(domains.Generators(), func(g generate.Generator) Generator {
		return Generator{Name: g.Name, Write: func(random *rand.Rand) string { return g.Write(generate.Random{Rand: random}) }}
	})
}

// FaultKinds lists the kinds of fault that a campaign injects.
func FaultKinds() []string {
	return world.Map(faults.Kinds(), func(kind faults.Kind) string { return string(kind) })
}

// A Shard is one of several parts of a campaign, counted from 0.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// has reports whether a run belongs to the shard. Runs are assigned round-robin, each round starting one shard further on, so
// that no shard gets all the runs of one scenario.
func (s Shard) has(run int) bool { return s.Count < 2 || (run+run/s.Count)%s.Count == s.Index }

// Progress says how far a campaign has come.
type Progress struct {
	Done, Total, Failed int
	// Shrinking counts the distinct failures that are still being shrunk, once all runs are done.
	Shrinking int
}

// A CleanRunError says that a scenario cannot be played even without faults.
type CleanRunError struct{ Failure Failure }

func (e *CleanRunError) Error() string { return "even without faults: " + e.Failure.String() }

// Validate reports the first field that is out of range. [Campaign.Run] calls it.
func (c Campaign) Validate() error {
	switch unknown := slices.IndexFunc(c.Without, func(kind string) bool { return !slices.Contains(FaultKinds(), kind) }); {
	case len(c.Scenarios)+len(c.Generators) == 0:
		return errors.New("the campaign has no scenario and no generator")
	case c.Seeds < 0 || c.Seeds > MaxSeeds:
		return fmt.Errorf("the number of seeds must be from 0 to %d", MaxSeeds)
	case c.Seeds == 0 && (!c.Sweep || len(c.Scenarios) == 0):
		return errors.New("the campaign has no seeds and nothing to sweep, so it would test nothing")
	case c.Seeds > 0 && c.Seed > math.MaxUint64-uint64(c.Seeds-1):
		return fmt.Errorf("%d seeds from %d on do not fit into 64 bits; start lower", c.Seeds, c.Seed)
	case c.Shard != Shard{} && (c.Shard.Index < 0 || c.Shard.Index >= c.Shard.Count):
		return fmt.Errorf("there is no shard %d of %d; they count from 0", c.Shard.Index, c.Shard.Count)
	case unknown >= 0:
		return fmt.Errorf("there is no kind of fault %q; choose from %v", c.Without[unknown], FaultKinds())
	default:
		return nil
	}
}

// Run plays the campaign on all cores. If ctx ends, it returns what it has, with
// failures not shrunk any further. Failed runs are no error: see [Summary.Err].
// An error after the first run is returned together with the summary so far.
func (c Campaign) Run(ctx context.Context) (*Summary, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	p, err := c.plan(ctx)
	if ctx.Err() != nil {
		return (&Summary{Shard: c.Shard, Interrupted: true}).count(), nil
	} else if err != nil {
		return nil, err
	}

	began := time.Now()
	var indexes []int
	for index := range p.len() {
		if c.Shard.has(index) {
			indexes = append(indexes, index)
		}
	}
	var mu sync.Mutex
	summary := &Summary{Plan: p.describe(), Shard: c.Shard}
	progress := Progress{Total: len(indexes)}
	stuck := false
	err = inParallel(indexes, func() bool {
		mu.Lock()
		defer mu.Unlock()
		return !stuck && ctx.Err() == nil && (c.For == 0 || time.Since(began) < c.For)
	}, func(index int) error {
		ran, err := p.run(ctx, index)
		if err != nil || ctx.Err() != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		// Each further run that blocks would cost as long again, and a goroutine.
		summary.Runs = append(summary.Runs, ran.Result)
		stuck = stuck || ran.blocked()
		progress.Done++
		if !ran.Passed {
			progress.Failed++
		}
		c.report(progress)
		return nil
	})
	cutShort := err
	summary.Findings = findingsOf(summary.count().Runs)

	progress.Shrinking = len(summary.Findings)
	c.report(progress)
	err = inParallel(pointers(summary.Findings), func() bool { return true }, func(f *Finding) error {
		err := p.shrink(ctx, f)
		mu.Lock()
		defer mu.Unlock()
		progress.Shrinking--
		c.report(progress)
		return err
	})
	summary.Interrupted = ctx.Err() != nil || cutShort != nil
	return summary, errors.Join(cutShort, err)
}

func (c Campaign) report(p Progress) {
	if c.Progress != nil {
		c.Progress(p)
	}
}

// inParallel starts work on the items in order, on all cores, while goOn holds
// and no call of work has failed.
func inParallel[T any](items []T, goOn func() bool, work func(T) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, item := range items {
		if failed.Err() != nil || !goOn() {
			break
		}
		group.Go(func() error { return work(item) })
	}
	return group.Wait()
}

func pointers[T any](items []T) []*T {
	all := make([]*T, len(items))
	for i := range items {
		all[i] = &items[i]
	}
	return all
}

func byIndex(a, b Result) int { return cmp.Compare(a.Chaos.Index, b.Chaos.Index) }
