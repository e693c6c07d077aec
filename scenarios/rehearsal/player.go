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

// A player plays scripts. Many cases come to the same one, which is played once.
type player struct {
	seeds int

	mu     sync.Mutex
	played map[string]func() trial
}

// A trial is how one case of a drill went, on the first seed that went badly, if any did.
type trial struct {
	aCase
	script script
	Loss
	// firstLoss is when the loss began, in seconds from the drill's start.
	firstLoss float64
	lost      bool
	// excuse says why the drill was not completed.
	excuse string
}

func (t trial) safe() bool { return !t.lost && t.excuse == "" }

// play returns a trial for each case.
func (p *player) play(ctx context.Context, t troupe, cases []aCase) []trial {
	trials := make([]trial, len(cases))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, c := range cases {
		group.Go(func() error {
			trials[i] = p.once(ctx, t.stage(c).script())
			trials[i].aCase = c
			return nil
		})
	}
	_ = group.Wait() // No trial returns an error.
	return trials
}

// allSafe stops at the first cases that are not.
func (p *player) allSafe(ctx context.Context, t troupe, cases []aCase) bool {
	for some := range slices.Chunk(cases, runtime.GOMAXPROCS(0)) {
		if !every(p.play(ctx, t, some), trial.safe) {
			return false
		}
	}
	return true
}

func every[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

func (p *player) once(ctx context.Context, s script) trial {
	key := string(s.Node().JSON())
	p.mu.Lock()
	if p.played[key] == nil {
		p.played[key] = sync.OnceValue(func() trial { return p.onSeeds(ctx, s) })
	}
	result := p.played[key]
	p.mu.Unlock()
	return result()
}

func (p *player) onSeeds(ctx context.Context, s script) (t trial) {
	text, loaded, err := s.load()
	if err != nil {
		return trial{script: s, excuse: "it cannot be simulated: " + err.Error()}
	}
	for seed := range uint64(p.seeds * s.rounds) {
		s.Seed = seed + 1
		if t = s.judge(text, loaded.Run(ctx, scenarios.Options{Seed: s.Seed})); !t.safe() {
			break
		}
	}
	return t
}

// load goes through the file's text, so that what is emitted is what was played.
func (s script) load() (text string, loaded *scenarios.Scenario, err error) {
	if text, err = s.YAML(); err != nil {
		return "", nil, err
	}
	all, err := scenarios.Parse(s.Name+".yaml", []byte(text))
	if err != nil {
		return "", nil, err
	}
	return text, all[0], nil
}

func (s script) judge(text string, result scenarios.Result) trial {
	t := trial{script: s}
	if result.MarkSeconds > 0 {
		t.measure(result.OutagesSinceMark, result.MarkSeconds)
	}
	if result.Passed {
		return t
	}
	failure := result.Failures[0]
	step := stepAt(text, failure.Line)
	if last := step == len(s.Steps)-1 && failure.Invariant == "" && !failure.OverLimit; !last || !t.lost {
		t.excuse = cmp.Or(s.excuses[step], "the drill did not end: "+failure.Headline())
	}
	return t
}

// stepAt returns the index of the step that begins on a line.
func stepAt(text string, line int) int {
	parsed, err := document.Parse("", []byte(text))
	if err != nil {
		panic(fmt.Errorf("a scenario that loaded no longer parses: %w", err))
	}
	return slices.IndexFunc(parsed[0].Get("steps").Items, func(n *document.Node) bool { return n.Line == line })
}

// measure sums up the outages after the mark. Those that overlap count once.
func (t *trial) measure(outages []scenarios.Outage, mark float64) {
	slices.SortStableFunc(outages, func(a, b scenarios.Outage) int { return cmp.Compare(a.StartSeconds, b.StartSeconds) })
	counted := mark
	for _, o := range outages {
		end := o.StartSeconds + o.DurationSeconds
		if !t.lost {
			t.lost, t.firstLoss = true, thousandths(max(o.StartSeconds-mark, 0))
		}
		t.LostSeconds = thousandths(t.LostSeconds + max(end-max(o.StartSeconds, counted), 0))
		t.Share, counted = max(t.Share, o.Share), max(counted, end)
	}
	total := map[string]float64{}
	atPeak := map[string]float64{}
	for _, o := range outages {
		total[o.Group] += o.TotalSeconds
		if o.Share == t.Share {
			atPeak[o.Group] += o.PeakSeconds
		}
		t.TotalSeconds = max(t.TotalSeconds, thousandths(total[o.Group]))
		t.PeakSeconds = max(t.PeakSeconds, thousandths(atPeak[o.Group]))
	}
}

func thousandths(x float64) float64 { return float64(int64(x*1000+0.5)) / 1000 }
