package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/towtank/towtank/reports"
	"github.com/towtank/towtank/scenarios"
	"github.com/towtank/towtank/scenarios/library"
)

const maxSeeds, maxTimelines = 100_000, 100

type runFlags struct {
	seed      uint64
	seedGiven bool
	seeds     int
	maxEvents int
	reports   []string
	trace     string
	live      liveFlags
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [SCENARIO...]",
		Short: "Run scenarios",
		Long: "Run scenarios, in parallel. A SCENARIO is a built-in name, a file, or a folder\n" +
			"(the scenarios below it); none means the whole library.",
		Example:           "  towtank run\n  towtank run draining --seed 7 --trace -\n  towtank run tests/ --seeds 50 --report junit=report.xml\n  towtank run draining --live",
		ValidArgsFunction: completeScenario,
		RunE: func(cmd *cobra.Command, args []string) error {
			f.seedGiven = cmd.Flags().Changed("seed")
			return f.run(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.Uint64Var(&f.seed, "seed", 0, "run with seed `N` (default: each scenario's own, or 1)")
	flags.IntVar(&f.seeds, "seeds", 1, "run `N` seeds, counting up from the first")
	addReportFlag(flags, &f.reports)
	flags.StringVar(&f.trace, "trace", "", "write the trace to `FILE`; - is standard output")
	addMaxEventsFlag(flags, &f.maxEvents)
	f.live.add(flags)
	return cmd
}

func addMaxEventsFlag(flags *pflag.FlagSet, limit *int) {
	flags.IntVar(limit, "max-events", 0, "refuse a run past `N` simulated events (default: 500000, plus 200 for each Kubernetes object)")
}

func completeScenario(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return library.Names(), cobra.ShellCompDirectiveDefault
}

// A job is one scenario and seed.
type job struct {
	scenario *scenarios.Scenario
	seed     uint64
	timeline bool
}

func (f runFlags) run(cmd *cobra.Command, names []string) error {
	outputs, err := planOutputs(f.reports, &output{path: f.trace})
	if err != nil {
		return err
	}
	jobs, err := f.jobs(names)
	if err != nil {
		return err
	}
	live, err := f.live.prepare(cmd.Flags(), jobs, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	// Files are opened after the input is known to be good, and before the runs.
	if err := outputs.open(cmd.OutOrStdout(), cmd.ErrOrStderr(), inputs(jobs)); err != nil {
		return errors.Join(err, outputs.close())
	}
	for i := range jobs {
		jobs[i].timeline = outputs.wantTimelines() && (len(jobs) <= maxTimelines || live != nil && i < maxTimelines)
	}
	ctx := cmd.Context()
	if live != nil {
		var release func()
		ctx, release = catchSignals(ctx)
		defer release()
	}
	results := f.play(ctx, live, jobs, outputs.traceWriter())
	if outputs.wantTimelines() && len(jobs) > maxTimelines && live == nil {
		f.addTimelines(ctx, jobs, results)
	}
	if ctx.Err() != nil {
		return errors.Join(failed{"interrupted; no report was written"}, outputs.close())
	}
	report := reports.New(results)
	if err := errors.Join(outputs.write(report), outputs.close()); err != nil {
		return err
	}
	return verdict(report)
}

func (f runFlags) jobs(names []string) ([]job, error) {
	switch {
	case f.seeds < 1 || f.seeds > maxSeeds:
		return nil, fmt.Errorf("--seeds must be from 1 to %d", maxSeeds)
	case f.maxEvents < 0:
		return nil, errors.New("--max-events must not be negative")
	case len(names) == 0:
		names = library.Names()
	}
	loaded, err := scenarios.LoadAll(names)
	if err != nil {
		return nil, err
	}
	var jobs []job
	for _, s := range loaded {
		first := s.Seed
		if f.seedGiven {
			first = f.seed
		}
		if first > math.MaxUint64-uint64(f.seeds-1) {
			return nil, fmt.Errorf("%d seeds from %d on do not fit into 64 bits; start lower", f.seeds, first)
		}
		for i := range uint64(f.seeds) {
			jobs = append(jobs, job{scenario: s, seed: first + i})
		}
	}
	return jobs, nil
}

func inputs(jobs []job) []string {
	var files []string
	for i, j := range jobs {
		if i == 0 || jobs[i-1].scenario != j.scenario {
			files = append(files, j.scenario.Files...)
		}
	}
	return files
}

// play simulates the jobs. If live is set, it runs them in real time instead, with a real API server and the fake cloud.
func (f runFlags) play(ctx context.Context, live *scenarios.Live, jobs []job, trace io.Writer) []scenarios.Result {
	collectRarely()
	results := make([]scenarios.Result, len(jobs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	if live != nil {
		group.SetLimit(f.live.parallel)
	}
	if trace != nil {
		group.SetLimit(1) // So that traces follow each other, in order.
	}
	for i, j := range jobs {
		group.Go(func() error {
			if trace != nil && len(jobs) > 1 {
				_, _ = fmt.Fprintf(trace, "# %s, seed %d\n", reports.Printable(j.scenario.Name), j.seed) // The run's own writes report errors.
			}
			switch opts := (scenarios.Options{Seed: j.seed, Trace: trace, MaxEvents: f.maxEvents, Timeline: j.timeline}); {
			case ctx.Err() != nil:
			case live != nil:
				results[i] = playLive(ctx, live, j.scenario, opts)
			default:
				results[i] = j.scenario.Run(ctx, opts)
			}
			return nil
		})
	}
	_ = group.Wait() // No job returns an error.
	return results
}

// addTimelines repeats up to maxTimelines runs to record their timelines: the failed runs, and then each scenario's first run.
func (f runFlags) addTimelines(ctx context.Context, jobs []job, results []scenarios.Result) {
	var failures, firsts []int
	for i, j := range jobs {
		if !results[i].Passed {
			failures = append(failures, i)
		} else if i == 0 || jobs[i-1].scenario != j.scenario {
			firsts = append(firsts, i)
		}
	}
	chosen := slices.Concat(failures, firsts)
	again := make([]job, min(len(chosen), maxTimelines))
	for n := range again {
		again[n] = jobs[chosen[n]]
		again[n].timeline = true
	}
	for n, result := range f.play(ctx, nil, again, nil) {
		results[chosen[n]].Timeline = result.Timeline
	}
}

// ballast counts as live for the garbage collector, which then lets that much more garbage gather. It is never touched.
var ballast []byte

// collectRarely suits simulations that are small and short-lived, for which the default setting
// collects garbage far too often. Unlike a higher GOGC, it costs a large simulation little.
func collectRarely() {
	if ballast == nil && os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 64<<20)
	}
}

// verdict returns the error that sets the exit status. A run refused for its size counts as bad input, not as a failure.
func verdict(report reports.Report) error {
	for _, run := range report.Runs {
		if i := slices.IndexFunc(run.Failures, func(f scenarios.Failure) bool { return f.OverLimit }); i >= 0 {
			f := run.Failures[i]
			return errors.New(f.Lines()[0])
		}
	}
	if !report.Passed {
		return failed{} // The report already gives the cause.
	}
	return nil
}
