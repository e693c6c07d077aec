package scenarios

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/editable"
	"github.com/towtank/towtank/scenarios/internal/shrink"
)

// Shrinking one failure stops after this many runs or events. There is no time
// limit, so that the result is the same on every machine.
const shrinkRuns, shrinkEvents = 3000, 5_000_000

// A Finding groups the failures of a [Campaign] that have one cause, with a small scenario that reproduces them.
type Finding struct {
	// Cause is the failures' invariant and message, without names and numbers.
	Cause string `json:"cause"`
	// Runs counts the runs that failed with this cause, and First is the index of the first such run.
	Runs  int `json:"runs"`
	First int `json:"first"`

	// Scenario is the text of that run, shrunk, and File a name for it. It needs no
	// other file.
	Scenario string `json:"scenario"`
	File     string `json:"file"`
	// Steps counts the scenario's steps after shrinking, and StepsBefore its steps before.
	Steps       int `json:"steps"`
	StepsBefore int `json:"stepsBefore"`
	// Failure is how the shrunk scenario fails.
	Failure Failure `json:"failure"`
	// Replay is a run of that scenario with a timeline, if [Campaign.Timelines] is set and the failure can be replayed.
	Replay *Result `json:"-"`
}

var (
	nameOrNumber = regexp.MustCompile(`[^\s(),;]*[0-9/]([^\s(),;]*[^\s(),;:])?`)
	settleLimit  = regexp.MustCompile(`^did not settle within \S+: `)
	stackFrame   = regexp.MustCompile(`^(\S+)\(.*\)$`)
)

// causeOf drops from a failure what differs between runs that meet one bug.
func causeOf(f Failure) string {
	words := strings.Fields(settleLimit.ReplaceAllString(f.Message, ""))
	for i, word := range words {
		if name := strings.TrimRight(word, ",;:"); slices.Contains(f.subjects, name) && f.Invariant != "" {
			words[i] = "*" + word[len(name):]
		}
	}
	cause := nameOrNumber.ReplaceAllString(strings.Join(words, " "), "*")
	if f.Invariant == string(check.NoPanic) {
		// The panic happened in the first frame below panic() that is not in package runtime.
		i := slices.IndexFunc(f.Details, func(line string) bool { return strings.HasPrefix(line, "panic(") })
		for _, line := range f.Details[i+1:] {
			if frame := stackFrame.FindStringSubmatch(line); frame != nil && !strings.HasPrefix(line, "runtime.") {
				cause += " in " + frame[1]
				break
			}
		}
	}
	return strings.TrimPrefix(f.Invariant+": "+cause, ": ")
}

// findingsOf groups runs, which are in order, by the causes of their failures.
func findingsOf(runs []Result) []Finding {
	findings := []Finding{}
	byCause := map[string]int{}
	for _, run := range runs {
		if run.Passed {
			continue
		}
		if _, known := byCause[run.Chaos.Cause]; !known {
			byCause[run.Chaos.Cause] = len(findings)
			findings = append(findings, Finding{Cause: run.Chaos.Cause, First: run.Chaos.Index, Failure: run.Failures[0]})
		}
		findings[byCause[run.Chaos.Cause]].Runs++
	}
	return findings
}

var unsafeInName = regexp.MustCompile(`[^a-zA-Z0-9]+`)

// shrink reduces a finding's first failed run to a small scenario, and stores that in the finding.
func (p *plan) shrink(ctx context.Context, f *Finding) error {
	t, err := p.plannedRun(f.First)
	if err != nil {
		return err
	}
	d := t.scenario
	name := check.Name(f.Failure.Invariant)
	// A run that blocks, or is not deterministic, cannot be usefully replayed.
	replays := name != check.NoBlocking && name != check.Deterministic
	if replays {
		d = shrink.Shrink(d, shrink.Options{Try: p.shrinkTest(ctx, t, f.Cause), KeepWaits: name == check.SameOutcome})
	}
	digest := sha256.Sum256([]byte(f.Cause))
	d.Name = fmt.Sprintf("%.40s-%x", unsafeInName.ReplaceAllString(cmp.Or(string(name), "failure"), "-"), digest[:3])
	d.Description = fmt.Sprintf("Found by chaos in %s, %s.", t.name, cmp.Or(t.sweep, fmt.Sprint("seed ", t.scenario.Seed)))
	f.File = d.Name + ".yaml"
	f.Steps = len(d.Steps)
	f.StepsBefore = len(t.scenario.Steps)
	f.Scenario, err = d.YAML()
	if err != nil || !replays {
		return err
	}
	// Run the exact text that users get, so that the reported failure matches it.
	written, err := t.harness.parseFile(f.File, []byte(f.Scenario))
	if err != nil {
		return fmt.Errorf("the shrunk scenario does not load: %w", err)
	}
	again := written[0].runAndCompare(context.WithoutCancel(ctx), runOptions{Options: Options{Seed: d.Seed, MaxEvents: p.MaxEvents, Timeline: p.Timelines}})
	if p.Timelines {
		f.Replay = &again.Result
	}
	if again.cause == f.Cause {
		f.Failure = again.Failures[0]
	} else {
		f.Failure.Details = append(f.Failure.Details, "the shrunk scenario did not fail so again; the controller may not be deterministic")
	}
	return nil
}

// shrinkTest returns a function that tells whether a scenario fails for a cause, and for no other.
func (p *plan) shrinkTest(ctx context.Context, t plannedRun, cause string) func(editable.Scenario) shrink.Verdict {
	runs := 0
	events := 0
	failing := ""
	return func(d editable.Scenario) shrink.Verdict {
		runs++
		if ctx.Err() != nil || d.Lenient && (runs > shrinkRuns || events > shrinkEvents) {
			return shrink.GiveUp
		}
		scenario, err := t.load(d)
		if err != nil {
			return shrink.Invalid
		}
		ran := scenario.runAndCompare(ctx, runOptions{Options: Options{Seed: d.Seed, MaxEvents: p.MaxEvents}})
		events += ran.totalEvents
		switch {
		case ran.blocked():
			return shrink.GiveUp
		// A run that is not lenient may fail sooner, at a `settle` step that an injected fault keeps from ending.
		case ran.cause == cause && len(ran.Failures) == 1 && (d.Lenient || ran.TraceHash == failing):
			failing = ran.TraceHash
			return shrink.Fails
		default:
			return shrink.Passes
		}
	}
}
