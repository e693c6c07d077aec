// Package shrink reduces a failing scenario to one that fails in the same way, and from which no single step, item or
// setting can be removed.
//
// Any edit shifts the seeded timing of all that follows. So a candidate that passes on one seed is tried on others
// before it is discarded.
package shrink

import (
	"iter"
	"slices"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/editable"
)

// A Verdict is the result of running a candidate.
type Verdict int

// The verdicts.
const (
	// Passes also stands for failing in another way.
	Passes Verdict = iota
	Fails
	// Invalid candidates do not load, whatever their seed.
	Invalid
	// GiveUp ends the search with what it has.
	GiveUp
)

// Options configures a search.
type Options struct {
	// Try runs a candidate.
	Try func(editable.Scenario) Verdict
	// KeepWaits removes a wait only together with the action before it. A check that compares two runs needs that: without
	// the wait, they could differ by timing alone.
	KeepWaits bool
}

type search struct {
	Options
	best editable.Scenario
	// seeds is how many seeds each candidate is tried on.
	seeds  uint64
	gaveUp bool
}

// Shrink returns the smallest scenario that it finds to fail, given one that does.
func Shrink(d editable.Scenario, opts Options) editable.Scenario {
	s := &search{Options: opts, best: d}
	for _, s.seeds = range []uint64{1, 3, 10} {
		for s.round() {
		}
	}
	if s.best.Lenient {
		strict := s.best
		strict.Lenient = false
		s.gaveUp = false
		s.seeds = 1
		s.accept(strict)
	}
	return s.best
}

// round tries every kind of reduction once, and reports whether another round may get further.
func (s *search) round() bool {
	progress := s.removeRanges(func(d editable.Scenario) int { return len(s.groupStarts(d)) - 1 }, func(d editable.Scenario, i, j int) editable.Scenario {
		starts := s.groupStarts(d)
		return d.Splice(starts[i], starts[j])
	})
	for k := range s.best.Steps {
		if s.best.Steps[k].Verb == "apply" {
			progress = s.removeRanges(func(d editable.Scenario) int { return len(d.Steps[k].Arg.Items) }, func(d editable.Scenario, i, j int) editable.Scenario {
				items := d.Steps[k].Arg.Items
				return withArg(d, k, list(slices.Concat(items[:i], items[j:])))
			}) || progress
		}
	}
	// After each success, continue with the new scenario's simplifications from the same index.
	for skip, again := 0, true; again; {
		again = false
		n := 0
		for candidate := range simpler(s.best) {
			n++
			if n > skip && s.accept(candidate) {
				skip = n - 1
				again = true
				progress = true
				break
			}
		}
	}
	return progress && !s.gaveUp
}

// groupStarts returns the index at which each group of steps begins that is removed together, and then the number of steps.
func (s *search) groupStarts(d editable.Scenario) []int {
	var starts []int
	for i, step := range d.Steps {
		if i == 0 || !s.KeepWaits || !step.Waits() || d.Steps[i-1].Waits() {
			starts = append(starts, i)
		}
	}
	return append(starts, len(d.Steps))
}

// removeRanges tries to remove ever smaller ranges of a list, starting at its end, and reports whether it removed any.
func (s *search) removeRanges(length func(editable.Scenario) int, remove func(d editable.Scenario, i, j int) editable.Scenario) (progress bool) {
	for size := length(s.best) / 2; size > 0; size /= 2 {
		for j := length(s.best); j > 0 && !s.gaveUp; j -= size {
			if i := max(j-size, 0); j-i < length(s.best) && s.accept(remove(s.best, i, j)) {
				progress = true
			}
		}
	}
	return progress
}

// accept makes a candidate the best so far if it fails on one of the seeds.
func (s *search) accept(candidate editable.Scenario) bool {
	for seed := uint64(1); seed <= s.seeds && !s.gaveUp; seed++ {
		switch s.Try(candidate) {
		case Fails:
			s.best = candidate
			return true
		case Invalid:
			return false
		case GiveUp:
			s.gaveUp = true
		case Passes:
			candidate.Seed = seed
		}
	}
	return false
}

func list(items []*document.Node) *document.Node {
	return &document.Node{Kind: document.List, Items: items}
}

func withArg(d editable.Scenario, i int, arg *document.Node) editable.Scenario {
	step := d.Steps[i]
	step.Arg = arg
	return d.Splice(i, i+1, step)
}

// simpler yields the scenarios that are one simplification away. No simplification can
// be undone by another, so the search ends.
func simpler(d editable.Scenario) iter.Seq[editable.Scenario] {
	return func(yield func(editable.Scenario) bool) {
		for i := range d.Settings {
			fewer := d
			fewer.Settings = slices.Concat(d.Settings[:i], d.Settings[i+1:])
			if !yield(fewer) {
				return
			}
		}
		for i, step := range d.Steps {
			for _, replacement := range simplerSteps(step) {
				if !yield(d.Splice(i, i+1, replacement)) {
					return
				}
			}
			if merged, ok := merge(d.Steps[i:]); ok && !yield(d.Splice(i, i+2, merged)) {
				return
			}
		}
	}
}
