package reports

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/towtank/towtank/scenarios"
)

const (
	labelWidth = 12
	lineWidth  = 110
)

// writeCampaign writes the text report of a campaign (the runs of `towtank chaos`): what was exercised, and then the failures found.
func (r Report) writeCampaign(w io.Writer) error {
	var b strings.Builder
	s := r.Chaos
	r.writeExercise(&b)
	failed := 0
	for _, f := range s.Findings {
		failed += f.Runs
		path := filepath.Join(r.Out, f.File)
		fmt.Fprintf(&b, "\nFAIL  %s\n", Printable(f.Cause))
		if f.Failure.File == f.File {
			f.Failure.File = path
		}
		for _, line := range slices.Concat([]string{r.frequency(f)}, f.Failure.Lines(), []string{r.replay(f)}) {
			b.WriteString("      " + Printable(line) + "\n")
		}
	}
	b.WriteString("\n")
	for _, warning := range s.Warnings {
		b.WriteString("WARNING: " + Printable(warning) + "\n")
	}
	if s.Interrupted {
		b.WriteString("INTERRUPTED: these are the runs that had ended\n")
	}
	fmt.Fprintf(&b, "%d passed, %d failed\n", len(r.Runs)-failed, failed)
	_, err := io.WriteString(w, b.String())
	return err
}

func (r Report) writeExercise(b *strings.Builder) {
	r.writeExtent(b)
	for _, note := range r.Chaos.Plan.Notes {
		writeList(b, "note", []string{note})
	}
	if len(r.Runs) > 0 {
		r.writeCoverage(b)
	}
}

func (r Report) frequency(f scenarios.Finding) string {
	return fmt.Sprintf("in %d of %d runs; the first is shrunk from %d steps to %d", f.Runs, len(r.Runs), f.StepsBefore, f.Steps)
}

func (r Report) replay(f scenarios.Finding) string {
	command := "replay: towtank run " + shellWord(filepath.Join(r.Out, f.File)) + " --trace -"
	if limit := r.Chaos.Plan.MaxEvents; limit > 0 {
		command += fmt.Sprint(" --max-events ", limit)
	}
	return command
}

func plural(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

// writeExtent writes how much was run: the numbers of runs, events and seeds, and the simulated time.
func (r Report) writeExtent(b *strings.Builder) {
	plan := r.Chaos.Plan
	var seeds []uint64
	var simulated float64
	events, byName := 0, map[string]int{}
	for _, run := range r.Runs {
		simulated, events = simulated+run.SimulatedSeconds, events+run.Events
		if byName[run.Name]++; run.Chaos.Sweep == "" {
			seeds = append(seeds, run.Seed)
		}
	}
	extent := []string{plural(len(r.Runs), "run"), plural(events, "event"), plural(int(simulated/time.Hour.Seconds()), "simulated hour")}
	if len(seeds) > 0 {
		extent = append(extent, fmt.Sprintf("%s from %d to %d", plural(len(seeds), "seed"), seeds[0], seeds[len(seeds)-1]))
	}
	if shard := r.Chaos.Shard; shard.Count > 1 {
		extent = append(extent, fmt.Sprintf("shard %d/%d", shard.Index, shard.Count))
	}
	writeList(b, "played", append(extent, plural(r.Chaos.Repeated, "run")+" repeated to check determinism"))
	writeList(b, "runs of", counted(byName, slices.Sorted(maps.Keys(byName))))
	var sweeps []string
	for _, sweep := range plan.Sweeps {
		sweeps = append(sweeps, fmt.Sprintf("%s %d of %d", sweep.Scenario, sweep.Swept, sweep.Writes))
	}
	writeList(b, "writes swept", sweeps)
}

func (r Report) writeCoverage(b *strings.Builder) {
	s := r.Chaos
	b.WriteString("\nRuns in which a fault struck, or a state was reached:\n")
	never := func(kind string) bool { return s.Faults[kind] == 0 }
	writeList(b, "struck", counted(s.Faults, slices.DeleteFunc(scenarios.FaultKinds(), never)))
	if s.Plan.Seeds > 0 {
		writeList(b, "never struck", slices.DeleteFunc(scenarios.FaultKinds(), func(kind string) bool { return !never(kind) }))
	}
	byCategory := map[string][]string{}
	for _, state := range slices.Sorted(maps.Keys(s.Reached)) {
		category, name, _ := strings.Cut(state, " ")
		byCategory[category] = append(byCategory[category], fmt.Sprint(name, " ", s.Reached[state]))
	}
	for _, category := range slices.Sorted(maps.Keys(byCategory)) {
		writeList(b, category, byCategory[category])
	}
}

func counted(counts map[string]int, names []string) []string {
	items := make([]string, len(names))
	for i, name := range names {
		items[i] = fmt.Sprint(name, " ", counts[name])
	}
	return items
}

// writeList writes a label and its items, over as many lines as they need.
func writeList(b *strings.Builder, label string, items []string) {
	if len(items) == 0 {
		return
	}
	line := fmt.Sprintf("%-*s  %s", labelWidth, Printable(label), Printable(items[0]))
	for _, item := range items[1:] {
		if item = Printable(item); len(line)+len(item) > lineWidth {
			b.WriteString(line + ",\n")
			line = strings.Repeat(" ", labelWidth+2) + item
		} else {
			line += ", " + item
		}
	}
	b.WriteString(line + "\n")
}
