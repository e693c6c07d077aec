package scenarios

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/scenarios/internal/editable"
	"github.com/towtank/towtank/scenarios/internal/faults"
)

// sweepBase returns the scenario for the clean (fault-free) run of a sweep, whose other runs each put one fault on one write.
// An expectation waits long enough for a controller to get over a fault, so that the next action finds the same state. All
// writes come before the closing phase, where no fault can hit.
func (s *input) sweepBase(d editable.Scenario) editable.Scenario {
	d = d.Splice(len(d.Steps), len(d.Steps), editable.Stepf("heal"), editable.Stepf("controller: start"), editable.Stepf("settle"))
	if s.harness.hasUncheckedWork() {
		d.Steps = append(d.Steps, editable.Stepf("wait: %s", maxWritePauses*writePause))
	}
	for i, step := range d.Steps {
		if step.Verb == "expect" {
			d.Steps[i].Arg = editable.With(step.Arg, editable.Text("30m"), "within")
		}
	}
	d.Seed = s.seed
	return d
}

const cleanRun = "the clean run"

// A sweepRun is one fault on one write or, with no effect, the clean run itself.
type sweepRun struct {
	*input
	write
	effect sim.Effect
}

func (s *input) sweepRuns(limit int, kinds []faults.Kind) []sweepRun {
	runs := []sweepRun{{input: s}}
	if !s.clean.Passed {
		return runs // There is nothing to compare with.
	}
	writes := spread(s.clean.writes, limit)
	for _, w := range writes {
		for _, effect := range []sim.Effect{sim.CrashBefore, sim.CrashAfter, sim.LostReply, sim.Error} {
			if slices.Contains(kinds, faults.Kind(effect)) {
				runs = append(runs, sweepRun{s, w, effect})
			}
		}
	}
	if len(runs) > 1 {
		s.swept = len(writes)
	}
	return runs
}

// spread picks up to limit writes: rare operations in full, and common ones at
// even steps. A limit of 0 takes all.
func spread(writes []write, limit int) []write {
	if limit == 0 || len(writes) <= limit {
		return writes
	}
	var groups [][]write
	for _, w := range writes {
		i := slices.IndexFunc(groups, func(g []write) bool { return g[0].operation == w.operation })
		if i < 0 {
			i = len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], w)
	}
	slices.SortStableFunc(groups, func(a, b []write) int { return cmp.Compare(len(a), len(b)) })
	var picked []write
	for i, group := range groups {
		share := min(len(group), (limit-len(picked))/(len(groups)-i))
		for n := range share {
			picked = append(picked, group[n*len(group)/share])
		}
	}
	return picked
}

func (r sweepRun) plannedRun() (plannedRun, error) {
	d, err := r.actions(0)
	t := plannedRun{input: r.input, scenario: r.sweepBase(d), sweep: cleanRun}
	if r.effect == "" {
		return t, err
	}
	skip := ""
	if r.n > 0 {
		skip = fmt.Sprint(" skip: ", r.n, ",")
	}
	// Until the fault hits, the run equals the clean one, so it hits exactly that write.
	fault := editable.Stepf("fault: {call: %q, effect: %s,%s times: 1, compare: true}", r.operation, r.effect, skip)
	t.scenario = t.scenario.Splice(r.since, r.since, fault)
	t.sweep = fmt.Sprintf("%s on %s no. %d", r.effect, r.operation, r.n+1)
	if r.since > 0 {
		t.sweep += fmt.Sprint(" after step ", r.since)
	}
	return t, err
}
