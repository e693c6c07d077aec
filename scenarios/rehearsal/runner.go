package rehearsal

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/towtank/towtank/scenarios"
	"github.com/towtank/towtank/scenarios/internal/document"
)

// A runner runs scenarios, and remembers their results, since many test cases give the same scenario.
type runner struct {
	seeds int

	mu      sync.Mutex
	results map[string]func() caseResult
}

// A caseResult is how one test case went: on the first seed that went badly, if any did.
type caseResult struct {
	combination
	scenario scenario
	Loss
	// firstLoss is when the loss began, in seconds from the start of the [Drill], the simulated operation.
	firstLoss float64
	lost      bool
	// incomplete says why the drill did not reach its end, or is "".
	incomplete string
}

func (c caseResult) safe() bool { return !c.lost && c.incomplete == "" }

// run returns a result for each combination.
func (t testedWorkload) run(ctx context.Context, cases []combination) []caseResult {
	results := make([]caseResult, len(cases))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, c := range cases {
		group.Go(func() error {
			results[i] = t.runner.once(ctx, t.testCase(c).scenario())
			results[i].combination = c
			return nil
		})
	}
	_ = group.Wait() // No goroutine returns an error.
	return results
}

// allSafe reports whether every combination is safe. It stops early if one is not.
func (t testedWorkload) allSafe(ctx context.Context, cases []combination) bool {
	for some := range slices.Chunk(cases, runtime.GOMAXPROCS(0)) {
		if !every(t.run(ctx, some), caseResult.safe) {
			return false
		}
	}
	return true
}

func (r *runner) once(ctx context.Context, s scenario) caseResult {
	key := string(s.Node().JSON())
	r.mu.Lock()
	if r.results[key] == nil {
		r.results[key] = sync.OnceValue(func() caseResult { return r.onSeeds(ctx, s) })
	}
	result := r.results[key]
	r.mu.Unlock()
	return result()
}

func (r *runner) onSeeds(ctx context.Context, s scenario) (c caseResult) {
	text, loaded, err := s.load()
	if err != nil {
		return caseResult{scenario: s, incomplete: "it cannot be simulated: " + err.Error()}
	}
	for seed := range uint64(r.seeds * s.seedFactor) {
		s.Seed = seed + 1
		c = s.resultOf(text, loaded.Run(ctx, scenarios.Options{Seed: s.Seed}))
		if !c.safe() {
			break
		}
	}
	return c
}

// load writes the scenario as YAML and parses that text, so that what is emitted is what was run.
func (s scenario) load() (text string, loaded *scenarios.Scenario, err error) {
	if text, err = s.YAML(); err != nil {
		return "", nil, err
	}
	all, err := scenarios.Parse(s.Name+".yaml", []byte(text))
	if err != nil {
		return "", nil, err
	}
	return text, all[0], nil
}

func (s scenario) resultOf(text string, result scenarios.Result) caseResult {
	c := caseResult{scenario: s}
	if result.MarkSeconds > 0 {
		c.addOutages(result.OutagesSinceMark, result.MarkSeconds)
	}
	if result.Passed {
		return c
	}
	failure := result.Failures[0]
	step := stepAt(text, failure.Line)
	// The last step expects no outage. Any other failure means that the drill did not finish.
	failedLast := step == len(s.Steps)-1 && failure.Invariant == "" && !failure.OverLimit
	if !failedLast || !c.lost {
		c.incomplete = cmp.Or(s.failureReasons[step], "the drill did not end: "+failure.Headline())
	}
	return c
}

// stepAt returns the index of the step that begins on a line.
func stepAt(text string, line int) int {
	parsed, err := document.Parse("", []byte(text))
	if err != nil {
		panic(fmt.Errorf("a scenario that loaded no longer parses: %w", err))
	}
	return slices.IndexFunc(parsed[0].Get("steps").Items, func(n *document.Node) bool { return n.Line == line })
}

// addOutages sums up the outages after the scenario's mark step. Time in which several overlap counts once.
func (c *caseResult) addOutages(outages []scenarios.Outage, mark float64) {
	slices.SortStableFunc(outages, func(a, b scenarios.Outage) int { return cmp.Compare(a.StartSeconds, b.StartSeconds) })
	counted := mark
	for _, o := range outages {
		end := o.StartSeconds + o.DurationSeconds
		if !c.lost {
			c.lost = true
			c.firstLoss = thousandths(max(o.StartSeconds-mark, 0))
		}
		c.LostSeconds = thousandths(c.LostSeconds + max(end-max(o.StartSeconds, counted), 0))
		c.Share = max(c.Share, o.Share)
		counted = max(counted, end)
	}
	total := map[string]float64{}
	atPeak := map[string]float64{}
	for _, o := range outages {
		total[o.Group] += o.TotalSeconds
		if o.Share == c.Share {
			atPeak[o.Group] += o.PeakSeconds
		}
		c.TotalSeconds = max(c.TotalSeconds, thousandths(total[o.Group]))
		c.PeakSeconds = max(c.PeakSeconds, thousandths(atPeak[o.Group]))
	}
}

func thousandths(x float64) float64 { return float64(int64(x*1000+0.5)) / 1000 }
