// Package shrink cuts a failing scenario down to one that fails in the same way,
// and from which no single part can be taken.
//
// Any edit shifts the seeded timing of all that follows, so a cut that loses the
// failure on one seed is tried on others before it is given up.
package shrink

import (
	"iter"
	"slices"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/draft"
)

// A Verdict is how a candidate fared.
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
	Try func(draft.Draft) Verdict
	// KeepWaits removes a wait only along with the action that it follows. A
	// comparison of two runs needs that: without the wait, timing alone parts them.
	KeepWaits bool
}

type search struct {
	Options
	best draft.Draft
	// seeds is how many a candidate gets.
	seeds uint64
	over  bool
}

// Shrink returns the smallest draft that it finds to fail, given one that does.
func Shrink(d draft.Draft, opts Options) draft.Draft {
	s := &search{Options: opts, best: d}
	for _, s.seeds = range []uint64{1, 3, 10} {
		for s.round() {
		}
	}
	if s.best.Lenient {
		strict := s.best
		strict.Lenient, s.over, s.seeds = false, false, 1
		s.accept(strict)
	}
	return s.best
}

// round reports whether it got anywhere.
func (s *search) round() bool {
	progress := s.cut(func(d draft.Draft) int { return len(s.units(d)) - 1 }, func(d draft.Draft, i, j int) draft.Draft {
		starts := s.units(d)
		return d.Splice(starts[i], starts[j])
	})
	for k := range s.best.Steps {
		if s.best.Steps[k].Verb == "apply" {
			progress = s.cut(func(d draft.Draft) int { return len(d.Steps[k].Arg.Items) }, func(d draft.Draft, i, j int) draft.Draft {
				items := d.Steps[k].Arg.Items
				return withArg(d, k, list(slices.Concat(items[:i], items[j:])))
			}) || progress
		}
	}
	// After each success, the edits of the new draft go on from the same place.
	for skip, again := 0, true; again; {
		again = false
		n := 0
		for candidate := range simpler(s.best) {
			if n++; n > skip && s.accept(candidate) {
				skip, again, progress = n-1, true, true
				break
			}
		}
	}
	return progress && !s.over
}

// units returns where each run of steps begins that is removed as one, and the end.
func (s *search) units(d draft.Draft) []int {
	var starts []int
	for i, step := range d.Steps {
		if i == 0 || !s.KeepWaits || !step.Waits() || d.Steps[i-1].Waits() {
			starts = append(starts, i)
		}
	}
	return append(starts, len(d.Steps))
}

// cut removes ever smaller spans of something, from its end on.
func (s *search) cut(length func(draft.Draft) int, remove func(d draft.Draft, i, j int) draft.Draft) (progress bool) {
	for size := length(s.best) / 2; size > 0; size /= 2 {
		for j := length(s.best); j > 0 && !s.over; j -= size {
			if i := max(j-size, 0); j-i < length(s.best) && s.accept(remove(s.best, i, j)) {
				progress = true
			}
		}
	}
	return progress
}

func (s *search) accept(candidate draft.Draft) bool {
	for seed := uint64(1); seed <= s.seeds && !s.over; seed++ {
		switch s.Try(candidate) {
		case Fails:
			s.best = candidate
			return true
		case Invalid:
			return false
		case GiveUp:
			s.over = true
		case Passes:
			candidate.Seed = seed
		}
	}
	return false
}

func list(items []*document.Node) *document.Node {
	return &document.Node{Kind: document.List, Items: items}
}

func withArg(d draft.Draft, i int, arg *document.Node) draft.Draft {
	step := d.Steps[i]
	step.Arg = arg
	return d.Splice(i, i+1, step)
}

// simpler yields the drafts that are one simplification away. None of those can
// be undone by another, so the search ends.
func simpler(d draft.Draft) iter.Seq[draft.Draft] {
	return func(yield func(draft.Draft) bool) {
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
