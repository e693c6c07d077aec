package check

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/fakes/kube"
)

// A Warning is a Kubernetes event of type Warning that a controller has emitted.
type Warning struct{ Reason, Message string }

type warningHistory struct {
	// events counts the events of all types.
	events int64
	// last holds an object's last event, if that was a Warning.
	last      map[types.UID]string
	emittedAt map[types.UID]Times[Warning]
}

func newWarningHistory() warningHistory {
	return warningHistory{last: map[types.UID]string{}, emittedAt: map[types.UID]Times[Warning]{}}
}

func (h *warningHistory) forget(object types.UID) {
	delete(h.last, object)
	delete(h.emittedAt, object)
}

func (c *Checker) recordEvent(e kube.Event) {
	h := &c.warnings
	h.events++
	switch {
	case e.Type == corev1.EventTypeWarning:
		h.last[e.UID] = e.Reason + ": " + e.Message
		if h.emittedAt[e.UID] == nil {
			h.emittedAt[e.UID] = Times[Warning]{}
		}
		h.emittedAt[e.UID][Warning{e.Reason, e.Message}] = c.Kernel.Elapsed()
	case !c.DropIn: // An existing controller that stands in for towtank's may emit a success event after a Warning that still applies.
		delete(h.last, e.UID)
	}
}

// LastWarning returns "reason: message" if an object's last event was a Warning, and otherwise "".
func (c *Checker) LastWarning(object client.Object) string { return c.warnings.last[object.GetUID()] }

// ClearLastWarning makes [Checker.LastWarning] return "" until the object's next Warning.
func (c *Checker) ClearLastWarning(object client.Object) { delete(c.warnings.last, object.GetUID()) }

// WarnedSince reports whether a Warning that matches was emitted on an object at or after a time.
func (c *Checker) WarnedSince(t time.Duration, object client.Object, matches func(Warning) bool) bool {
	for warning, at := range c.warnings.emittedAt[object.GetUID()] {
		if at >= t && matches(warning) {
			return true
		}
	}
	return false
}

// WithReason matches the Warnings that have the given reason.
func WithReason(reason string) func(Warning) bool {
	return func(w Warning) bool { return w.Reason == reason }
}
