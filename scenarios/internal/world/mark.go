package world

import (
	"cmp"
	"slices"
	"time"

	"github.com/towtank/towtank/fakes/traffic"
)

// Mark is the mark step: from now on, scenarios see only later calls, faults, events and outages.
func (w *World) Mark() {
	w.markedAt = w.Kernel.Elapsed()
	for _, observe := range w.markObservers {
		observe()
	}
}

// ObserveMarks calls fn at each [World.Mark].
func (w *World) ObserveMarks(fn func()) { w.markObservers = append(w.markObservers, fn) }

// MarkedAt returns when [World.Mark] was last called, or 0.
func (w *World) MarkedAt() time.Duration { return w.markedAt }

// Outages returns the outages of all load balancers, in order of start, without any part that lies before since.
func (w *World) Outages(since time.Duration) []traffic.Outage {
	all := slices.Concat(w.ELBv2.Outages(since), w.Lattice.Outages(since), w.Compute.Outages(since))
	slices.SortStableFunc(all, func(a, b traffic.Outage) int { return cmp.Compare(a.Start, b.Start) })
	return all
}
