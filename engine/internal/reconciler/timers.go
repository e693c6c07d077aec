package reconciler

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// PollAfter requeues a key at low priority, so that keys with a change go first.
// A delay of 0 does not requeue it.
func PollAfter(delay time.Duration) reconcile.Result {
	return reconcile.Result{RequeueAfter: delay, Priority: new(handler.LowPriority)}
}

// Earlier returns the earlier of two deadlines. The zero time means no deadline.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Sooner returns the shorter of two delays. 0 means no timer.
func Sooner(a, b time.Duration) time.Duration {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}
