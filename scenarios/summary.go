package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Summary is the result of a [Campaign], a search for failures under injected faults. Its JSON form is the report's "chaos".
type Summary struct {
	Plan  Plan  `json:"plan"`
	Shard Shard `json:"shard,omitzero"`
	// Interrupted says that the campaign was stopped before its end.
	Interrupted bool `json:"interrupted"`
	// Runs are in the plan's order.
	Runs []Result `json:"-"`

	// Faults counts, for every kind, the runs in which it hit; Reached, for each
	// state that was reached, the runs that did.
	Faults  map[string]int `json:"faults"`
	Reached map[string]int `json:"reached"`
	// Repeated counts the runs that were played twice, to check determinism.
	Repeated int `json:"repeated"`
	// Warnings says why a pass may mean little.
	Warnings []string  `json:"warnings"`
	Findings []Finding `json:"findings"`
}

// A Plan is what a campaign set out to do, all shards together.
type Plan struct {
	// ID is equal for the shards of one campaign.
	ID        string   `json:"id"`
	Scenarios []string `json:"scenarios"`
	Seed      uint64   `json:"seed"`
	Seeds     int      `json:"seeds"`
	Without   []string `json:"without,omitempty"`
	Sweeps    []Sweep  `json:"sweeps,omitempty"`
	// Notes says what in the scenarios is ignored, or is played differently than it was written.
	Notes     []string `json:"notes,omitempty"`
	MaxEvents int      `json:"maxEvents,omitempty"`
	// Runs counts all runs. The first SweepRuns of them belong to sweeps.
	Runs      int `json:"runs"`
	SweepRuns int `json:"sweepRuns"`
}

// A Sweep injects faults into a scenario's writes, one fault and one write in each run. Writes is how many writes the scenario
// makes without faults, and Swept how many of them were picked.
type Sweep struct {
	Scenario string `json:"scenario"`
	Writes   int    `json:"writes"`
	Swept    int    `json:"swept"`
}

// A Trial is what a campaign adds to the [Result] of a run.
type Trial struct {
	// Index is the run's place in the plan.
	Index int `json:"index"`
	// Sweep names the fault of a sweep's run.
	Sweep string `json:"sweep,omitempty"`
	// Faults counts how often each kind of fault that the campaign added has hit.
	Faults   map[string]int `json:"faults"`
	Reached  []string       `json:"reached"`
	Repeated bool           `json:"repeated,omitempty"`
	// Cause is the cause of the run's [Finding], if the run failed.
	Cause string `json:"cause,omitempty"`
}

// count fills in the fields that follow from the runs.
func (s *Summary) count() *Summary {
	slices.SortFunc(s.Runs, byIndex)
	s.Faults = map[string]int{}
	s.Reached = map[string]int{}
	s.Repeated = 0
	s.Warnings = []string{}
	s.Findings = []Finding{}
	for _, kind := range FaultKinds() {
		s.Faults[kind] = 0
	}
	for _, run := range s.Runs {
		for kind := range run.Chaos.Faults {
			s.Faults[kind]++
		}
		for _, state := range run.Chaos.Reached {
			s.Reached[state]++
		}
		if run.Chaos.Repeated {
			s.Repeated++
		}
	}
	s.checkExercise()
	s.checkSweep()
	return s
}

func (s *Summary) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// checkExercise warns if the campaign tested nothing: there was no run, no write, or no fault that hit.
func (s *Summary) checkExercise() {
	wrote := func(r Result) bool {
		return slices.ContainsFunc(r.Chaos.Reached, func(state string) bool {
			// Any node gets a CNINode, and is recorded in a ConfigMap if it is lost.
			return strings.HasPrefix(state, "write ") && !strings.HasSuffix(state, "CNINode") && !strings.HasSuffix(state, "ConfigMap")
		})
	}
	switch {
	case len(s.Runs) == 0:
		s.warn("no run was played, so nothing was exercised")
	case !slices.ContainsFunc(s.Runs, wrote):
		s.warn("the controllers wrote nothing in any run, so nothing was exercised; apply what they serve")
	case !slices.ContainsFunc(s.Runs, func(r Result) bool { return len(r.Chaos.Faults) > 0 || !r.Passed }):
		s.warn("no fault struck in any run, so nothing was exercised")
	}
}

func (s *Summary) checkSweep() {
	unplayed := 0
	missed := 0
	for index := range s.Plan.SweepRuns {
		if s.Shard.has(index) {
			unplayed++
		}
	}
	for _, run := range s.Runs {
		if run.Chaos.Sweep == "" {
			continue
		}
		unplayed--
		if run.Passed && run.Chaos.Sweep != cleanRun && len(run.Chaos.Faults) == 0 {
			missed++
		}
	}
	if unplayed > 0 {
		s.warn("the sweep is not complete: %d of its runs were not played", unplayed)
	}
	if missed > 0 {
		s.warn("the sweep is not complete: %d of its faults never struck", missed)
	}
}

// Err returns nil if the campaign ran to its end, exercised something, and found
// nothing. Otherwise it says why, with each shrunk scenario in full.
func (s *Summary) Err() error {
	var problems []error
	for _, f := range s.Findings {
		problems = append(problems, fmt.Errorf("%d of %d runs failed so: %s\n\n# %s\n%s", f.Runs, len(s.Runs), f.Failure, f.File, f.Scenario))
	}
	for _, warning := range s.Warnings {
		problems = append(problems, errors.New(warning))
	}
	if s.Interrupted {
		problems = append(problems, errors.New("the campaign was interrupted"))
	}
	return errors.Join(problems...)
}

// Merge joins all the shards of a campaign into the summary that an unsharded campaign would give.
func Merge(shards []*Summary) (*Summary, error) {
	if len(shards) == 0 {
		return nil, errors.New("there is nothing to merge")
	}
	merged := &Summary{Plan: shards[0].Plan}
	count := max(shards[0].Shard.Count, 1)
	seen := map[int]bool{}
	shrunk := map[int]Finding{}
	for _, s := range shards {
		switch {
		case s.Plan.ID == "":
			return nil, fmt.Errorf("shard %d was interrupted before its first run; run it again", s.Shard.Index)
		case s.Plan.ID != merged.Plan.ID || max(s.Shard.Count, 1) != count:
			return nil, errors.New("the shards are not of one campaign; give each the same version, scenarios and flags, but for its index")
		case seen[s.Shard.Index]:
			return nil, fmt.Errorf("shard %d/%d is given twice", s.Shard.Index, count)
		case slices.ContainsFunc(s.Runs, func(r Result) bool { return r.Chaos == nil || r.Passed != (len(r.Failures) == 0) }):
			return nil, fmt.Errorf("shard %d/%d holds a run that no campaign wrote", s.Shard.Index, count)
		}
		seen[s.Shard.Index] = true
		merged.Runs = append(merged.Runs, s.Runs...)
		merged.Interrupted = merged.Interrupted || s.Interrupted
		for _, f := range s.Findings {
			shrunk[f.First] = f
		}
	}
	for index := range count {
		if !seen[index] {
			return nil, fmt.Errorf("shard %d/%d is missing, and may hold failures; run it, and merge all %[2]d", index, count)
		}
	}
	// The first run of a cause is also the first in its shard, which has shrunk it.
	merged.Findings = findingsOf(merged.count().Runs)
	for i, f := range merged.Findings {
		if own, found := shrunk[f.First]; found {
			own.Runs = f.Runs
			merged.Findings[i] = own
		}
	}
	return merged, nil
}
