package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towtank/towtank/reports"
	"github.com/towtank/towtank/scenarios"
	"github.com/towtank/towtank/scenarios/library"
)

const defaultSeeds = 200

type chaosFlags struct {
	// campaign is the search for failures: many runs of the scenarios under seeded faults.
	campaign scenarios.Campaign
	results  resultFlags
	shard    string
}

func newChaosCommand() *cobra.Command {
	var f chaosFlags
	cmd := &cobra.Command{
		Use:   "chaos [SCENARIO...]",
		Short: "Search for failures under seeded faults, and shrink them",
		Long: "Play scenarios' actions under seeded faults, and judge by the invariants. Each seed is\n" +
			"one run. With no SCENARIO, half of them go to the library and half to generated worlds.\n" +
			"Each cause of failure becomes a small scenario file that `towtank run` fails.",
		Example:           "  towtank chaos --for 5m\n  towtank chaos rollout.yaml --seeds 1000 --sweep\n  towtank chaos --seeds 20000 --shard 3/8 --report json=3.json",
		ValidArgsFunction: completeScenario,
		RunE:              f.run,
	}
	c, flags := &f.campaign, cmd.Flags()
	flags.Uint64Var(&c.Seed, "seed", 1, "begin with seed `N`; if given, it is also the sweep's")
	flags.IntVar(&c.Seeds, "seeds", 0, fmt.Sprintf("play `N` seeds (default: %d; with --for, as many as fit; with --sweep alone, none)", defaultSeeds))
	flags.DurationVar(&c.For, "for", 0, "start no run after this `DURATION`")
	flags.BoolVar(&c.Sweep, "sweep", false, "crash before, crash after, lose the reply of and fail each write in turn")
	flags.IntVar(&c.SweepWrites, "sweep-writes", 64, "sweep at most `N` writes of a scenario, evenly spread; 0 for all")
	flags.StringSliceVar(&c.Without, "without", nil, "leave out these `KINDS` of fault, of: "+strings.Join(scenarios.FaultKinds(), ", "))
	flags.StringVar(&f.shard, "shard", "", "play only part `I/N`, from 0; I defaults to $JOB_COMPLETION_INDEX, and N to $JOB_COMPLETIONS")
	addMaxEventsFlag(flags, &c.MaxEvents)
	f.results.addFlags(flags)
	return cmd
}

func (f *chaosFlags) run(cmd *cobra.Command, names []string) error {
	outputs, err := f.results.plan()
	if err != nil {
		return err
	}
	if err := f.complete(cmd, names); err != nil {
		return err
	}
	var files []string
	for _, s := range f.campaign.Scenarios {
		files = append(files, s.Files...)
	}
	if err := f.results.open(cmd, outputs, files); err != nil {
		return err
	}
	collectRarely()
	stderr := cmd.ErrOrStderr()
	if f.results.quiet {
		stderr = io.Discard
	}
	bar := newProgressBar(stderr, f.campaign)
	f.campaign.Progress, f.campaign.Timelines = bar.update, outputs.wantTimelines()
	summary, err := f.campaign.Run(cmd.Context())
	bar.close()
	if _, unplayable := errors.AsType[*scenarios.CleanRunError](err); unplayable {
		err = failed{err.Error()}
	}
	if summary == nil {
		return errors.Join(err, outputs.close())
	}
	return errors.Join(err, f.results.deliver(outputs, reports.OfCampaign(summary)))
}

// complete fills in what the flags leave open, and checks the whole.
func (f *chaosFlags) complete(cmd *cobra.Command, names []string) (err error) {
	c, given := &f.campaign, cmd.Flags().Changed
	switch {
	case given("for") && c.For <= 0:
		return errors.New("--for must be longer than 0")
	case c.SweepWrites < 0 || c.MaxEvents < 0:
		return errors.New("--sweep-writes and --max-events must not be negative")
	case given("sweep-writes") && !c.Sweep:
		return errors.New("--sweep-writes means nothing without --sweep")
	case given("seeds"):
	case c.For > 0:
		c.Seeds = scenarios.MaxSeeds
	case !c.Sweep:
		c.Seeds = defaultSeeds
	}
	if c.Shard, err = parseShard(f.shard, os.Getenv("JOB_COMPLETION_INDEX"), os.Getenv("JOB_COMPLETIONS")); err != nil {
		return err
	}
	if len(names) == 0 {
		names, c.Generators = library.Names(), scenarios.Generators()
	}
	if c.Scenarios, err = scenarios.LoadAll(names); err != nil {
		return err
	}
	for _, s := range c.Scenarios {
		if given("seed") {
			s.Seed = c.Seed
		}
	}
	return c.Validate()
}

// parseShard reads I/N, /N or N, and takes what is left out from a Job's variables.
func parseShard(flag, index, count string) (scenarios.Shard, error) {
	if i, n, complete := strings.Cut(flag, "/"); complete && i != "" {
		index, count = i, n
	} else if flag != "" {
		count = strings.TrimPrefix(flag, "/")
	}
	i, badIndex := strconv.Atoi(index)
	n, badCount := strconv.Atoi(count)
	switch {
	case flag == "" && index == "":
		return scenarios.Shard{}, nil
	case flag == "" && count == "":
		return scenarios.Shard{}, errors.New("JOB_COMPLETION_INDEX is set, but not the number of shards; pass --shard /N, set JOB_COMPLETIONS, or pass --shard 0/1 to play all")
	case badIndex != nil || badCount != nil || n < 1:
		return scenarios.Shard{}, fmt.Errorf("--shard must be I/N, such as 0/4, or /N where JOB_COMPLETION_INDEX is set; this is %q", cmp.Or(flag, index+"/"+count))
	default:
		return scenarios.Shard{Index: i, Count: n}, nil
	}
}
