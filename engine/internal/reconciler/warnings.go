package reconciler

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
)

// A Warning is a problem to report in an event on an object.
type Warning struct {
	Object          client.Object
	Reason, Message string
}

// Warnings remembers which Warning events one key has emitted. The zero value has emitted none.
type Warnings struct {
	emittedAt map[warningID]time.Time
}

type warningID struct {
	object          types.UID
	reason, message string
}

// Report takes all of the problems that a key has now, and emits an event for each that is new.
// A problem that was left out of one report is new in the next.
//
// Events expire, so a problem that lasts is emitted again after repeat, unless that is 0.
// Report returns when that is next due, or the zero time.
func (w *Warnings) Report(events engine.Recorder, now time.Time, repeat time.Duration, problems ...Warning) (due time.Time) {
	current := make(map[warningID]time.Time, len(problems))
	for _, p := range problems {
		id := warningID{p.Object.GetUID(), p.Reason, p.Message}
		if _, duplicate := current[id]; duplicate {
			continue
		}
		at, emitted := w.emittedAt[id]
		if !emitted || repeat > 0 && now.Sub(at) >= repeat {
			events.Event(p.Object, corev1.EventTypeWarning, p.Reason, engine.Clip(p.Message))
			at = now
		}
		current[id] = at
		if repeat > 0 {
			due = Earlier(due, at.Add(repeat))
		}
	}
	w.emittedAt = current
	return due
}
