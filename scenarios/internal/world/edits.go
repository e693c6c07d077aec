package world

import (
	"time"

	"github.com/towtank/towtank/fakes/compute"
)

// This file remembers what a scenario's steps have changed in the cloud,
// so that the invariants do not blame the controllers for it.

// NoteEdit records that a step has changed a security group's tags, or added a target to a group.
// The group is given by its id or ARN.
func (w *World) NoteEdit(group string) { w.editedAt[group] = w.Kernel.Elapsed() }

// EditedSince reports whether [World.NoteEdit] was called for a group at or after a time.
func (w *World) EditedSince(group string, t time.Duration) bool {
	at, edited := w.editedAt[group]
	return edited && at >= t
}

// CloudDeletedSince reports whether a scenario has deleted something in the cloud, at or after a time.
func (w *World) CloudDeletedSince(t time.Duration) bool {
	return w.cloudDeletedAt != nil && *w.cloudDeletedAt >= t
}

// ObserveNEGLosses reports each NEG to fn just before a scenario deletes or changes it.
func (w *World) ObserveNEGLosses(fn func(compute.NEG)) { w.lossObservers = append(w.lossObservers, fn) }

// NoteNEGLoss tells the observers that a step is about to delete or change a NEG, if that exists.
func (w *World) NoteNEGLoss(key compute.Key) {
	if n, exists := w.Compute.NEG(key); exists {
		for _, observe := range w.lossObservers {
			observe(n)
		}
	}
}

// NoteProjectChange records that a step has changed the limits of the Google Cloud project.
func (w *World) NoteProjectChange() { w.projectChanges++ }

// ComputeRevision changes whenever anything in Compute has, the project's limits included.
func (w *World) ComputeRevision() int64 { return w.Compute.Revision() + w.projectChanges }
