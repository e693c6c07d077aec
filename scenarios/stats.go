package scenarios

import (
	"maps"
	"slices"

	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/editable"
	"github.com/towtank/towtank/scenarios/internal/faults"
	"github.com/towtank/towtank/scenarios/internal/format"
)

// runStats are what a run collects for a [Campaign], a search for failures under injected faults.
type runStats struct {
	// injected and stepFaults hold only what a campaign has added to the scenario:
	// faults, and counts of the steps that are faults in themselves.
	injected   []*sim.Injection
	stepFaults map[faults.Kind]int
	// isWrite says, for every operation that was called, whether it is a write.
	isWrite map[string]bool
	writes  []write
	// healed is the index of the first step since the last heal.
	healed int
}

// A write is the nth call of an operation, counted from 0, since the step whose index is since.
type write struct {
	operation string
	since, n  int
}

// added reports whether a campaign has added a step to the scenario.
func added(step *format.Step) bool { return step.Node.File == editable.Added }

func (r *run) collectStats() {
	t := &r.runStats
	k := r.Kernel
	t.stepFaults = map[faults.Kind]int{}
	t.isWrite = map[string]bool{}
	k.ObserveFaults(func(in *sim.Injection) {
		if added(r.step) {
			t.injected = append(t.injected, in)
		}
	})
	counts := map[write]int{}
	k.ObserveSends(func(c sim.Op, _ sim.Effect) {
		if c.API.Name == sim.WebhookAPI {
			return
		}
		w := write{operation: c.API.Name + ":" + c.Name, since: t.healed}
		t.isWrite[w.operation] = c.Write
		if c.Write {
			t.writes = append(t.writes, write{w.operation, w.since, counts[w]})
			counts[w]++
		}
	})
}

// faultKindOf returns the kind of fault that an added step will cause when it is performed, or "".
func (r *run) faultKindOf(step *format.Step) faults.Kind {
	switch {
	case !added(step):
		return ""
	case step.Controller != nil && *step.Controller == format.Crash && r.Manager.Running():
		return faults.Crash
	case step.Controller != nil && *step.Controller == format.Stop && r.Manager.Running():
		return faults.Stop
	case step.Patch != nil && step.Patch.Kind == "Instance":
		return instanceFault(step.Patch.With)
	case step.Apply != nil || step.Patch != nil || step.Delete != nil:
		return faults.OutsideChange
	default:
		return ""
	}
}

// instanceFault returns the kind of fault that a patch of instances causes, or "" if the patch ends a fault.
func instanceFault(patch *document.Node) faults.Kind {
	switch {
	case patch.TextAt("cutOff") == "true":
		return faults.CutOff
	case patch.TextAt("state") == "stopped" || patch.TextAt("state") == "terminated":
		return faults.LostMachine
	default:
		return ""
	}
}

// faultCounts counts how often each kind of fault has hit.
func (t *runStats) faultCounts() map[string]int {
	counts := map[string]int{}
	for kind, n := range t.stepFaults {
		counts[string(kind)] = n
	}
	for _, in := range t.injected {
		if in.Hits() > 0 {
			counts[string(faults.KindOf(in.Fault))] += in.Hits()
		}
	}
	return counts
}

func (r *run) profile() faults.Profile {
	p := faults.Profile{Watched: r.Manager.Watched(), Webhooks: r.Server.CalledHooks()}
	for _, operation := range slices.Sorted(maps.Keys(r.isWrite)) {
		if r.isWrite[operation] {
			p.Writes = append(p.Writes, operation)
		} else {
			p.Reads = append(p.Reads, operation)
		}
	}
	return p
}
